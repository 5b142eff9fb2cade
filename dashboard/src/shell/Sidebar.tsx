import { useState } from "react";
import { Link, NavLink, useNavigate } from "react-router";
import { answer, api, forgetLogin, type Schemas } from "../api/client";
import logo from "../logo.svg";
import { forgetUploads } from "../memory/uploads/queue";
import { Action, Choice } from "../ui/forms";
import { shownName } from "../ui/names";
import { roleIn, useProjectLabels, useUser } from "./context";

async function signOut() {
  await answer(api.POST("/auth/logout"));
  forgetUploads();
  forgetLogin();
}

export function Sidebar({ project }: { project?: Schemas["ProjectRead"] }) {
  const user = useUser();
  const navigate = useNavigate();
  const labels = useProjectLabels();
  // Only a narrow screen hides the menu.
  const [open, setOpen] = useState(false);
  const base = `/projects/${project?.id}`;
  const mayWrite = project && roleIn(user, project.id) !== "viewer";
  const link = (to: string, text: string) => (
    <NavLink to={to} end={!to.endsWith("/datasets")} onClick={() => setOpen(false)}>
      {text}
    </NavLink>
  );
  return (
    <header className={open ? "sidebar open" : "sidebar"}>
      <div className="brand">
        <Link to="/">
          <img src={logo} alt="" width={26} height={26} /> Memshelf
        </Link>
        <button type="button" aria-expanded={open} onClick={() => setOpen(!open)}>
          Menu
        </button>
      </div>
      {project && (
        <nav aria-label="This project">
          <Choice
            label="Project"
            value={project.id}
            options={labels}
            onChange={(event) => navigate(`/projects/${event.target.value}`)}
          />
          {link(base, "Overview")}
          {link(`${base}/datasets`, "Datasets")}
          {mayWrite && link(`${base}/playground`, "Playground")}
          {link(`${base}/jobs`, "Jobs")}
          {link(`${base}/usage`, "Usage")}
          {mayWrite && link(`${base}/keys`, "API keys")}
          {mayWrite && link(`${base}/webhooks`, "Webhooks")}
          {link(`${base}/settings`, "Settings")}
        </nav>
      )}
      <nav aria-label="The service">
        {link("/projects", "Projects")}
        {user.role === "admin" && link("/users", "Users")}
        {user.role === "admin" && link("/audit", "Audit log")}
        {link("/status", "Status")}
        <a href="/docs">API reference</a>
      </nav>
      <nav aria-label="You" className="last">
        {link("/account", `Account (${shownName(user.username)})`)}
        <Action action={signOut}>Sign out</Action>
      </nav>
    </header>
  );
}
