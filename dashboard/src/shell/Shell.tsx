import { useEffect, useMemo, useRef } from "react";
import { Navigate, Outlet, useLocation, useParams } from "react-router";
import { api, connect, LOGIN, type Schemas, useRead } from "../api/client";
import { FailedUploads } from "../memory/uploads/views";
import { CapNotices } from "../project/Caps";
import { Loaded } from "../ui/states";
import { ProjectContext, projectApi, roleIn, UserContext, useProjects, useUser } from "./context";
import { NotFound } from "./Failures";
import { Sidebar } from "./Sidebar";
import { SignIn } from "./SignIn";

const LAST_PROJECT = "memshelf.project";
const ROLES_MS = 10_000;

export function Shell() {
  // It is read again so that a change of role shows without a reload.
  const login = useRead(LOGIN, () => api.GET("/auth/browser"), {
    every: (current) => (current?.user ? ROLES_MS : false),
  });
  const user = login.data?.user;
  if (login.data === undefined) {
    return (
      <main className="alone">
        <Loaded query={login}>{() => null}</Loaded>
      </main>
    );
  }
  return user ? (
    <UserContext value={user}>
      <Frame />
    </UserContext>
  ) : (
    <SignIn />
  );
}

/** The project in the path, else the one that was last open, else the oldest. */
function useCurrentProject() {
  const projects = useProjects().data?.projects ?? [];
  const wanted = useParams().projectId ?? localStorage.getItem(LAST_PROJECT);
  return projects.find((project) => project.id === wanted) ?? projects[0];
}

function Frame() {
  const main = useRef<HTMLElement>(null);
  const page = useLocation().pathname.split("/").slice(0, 4).join("/");
  const shown = useRef(page);
  useEffect(() => {
    if (shown.current === page) return;
    shown.current = page;
    main.current?.focus({ preventScroll: true });
    scrollTo(0, 0);
  }, [page]);
  return (
    <div className="frame">
      <a className="skip" href="#main">
        Skip to the page
      </a>
      <Sidebar project={useCurrentProject()} />
      <main id="main" ref={main} tabIndex={-1}>
        <FailedUploads />
        <Outlet />
      </main>
    </div>
  );
}

export function Home() {
  const project = useCurrentProject();
  return (
    <Loaded query={useProjects()}>
      {() => <Navigate replace to={project ? `/projects/${project.id}` : "/projects"} />}
    </Loaded>
  );
}

export function InProject() {
  const { projectId } = useParams();
  const query = useProjects();
  if (!query.data) return <Loaded query={query}>{() => null}</Loaded>;
  const project = query.data.projects.find(({ id }) => id === projectId);
  return project ? <OpenProject key={project.id} project={project} /> : <NotFound />;
}

function OpenProject({ project }: { project: Schemas["ProjectRead"] }) {
  const projectId = project.id;
  const memory = useMemo(() => connect(projectApi(projectId)), [projectId]);
  const mayWrite = roleIn(useUser(), projectId) !== "viewer";
  useEffect(() => localStorage.setItem(LAST_PROJECT, projectId), [projectId]);
  return (
    <ProjectContext value={{ project, path: { projectId }, memory, mayWrite }}>
      <CapNotices />
      <Outlet />
    </ProjectContext>
  );
}
