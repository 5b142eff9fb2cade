import { useState } from "react";
import { answer, api, type Schemas, useRead } from "../api/client";
import { useProjectLabels, useProjects, useUser } from "../shell/context";
import { Secret } from "../ui/Code";
import { Ask } from "../ui/dialogs";
import { timeOf } from "../ui/format";
import { Choice, type Entered, Field } from "../ui/forms";
import { mustBeNew, shownName } from "../ui/names";
import { Card, Page } from "../ui/Page";
import { Loaded } from "../ui/states";
import { Table } from "../ui/Table";

type User = Schemas["UserRead"];
type Reset = { name: string; password: string };

function accessOf(entered: Entered): Schemas["Access"] {
  const memberships = entered.all("membership").filter(Boolean);
  return {
    role: entered.text("role") as User["role"],
    memberships: memberships.map((value) => {
      const [projectId, role] = value.split(" ") as [string, "member" | "viewer"];
      return { projectId, role };
    }),
  };
}

function AccessFields({ user }: { user?: User }) {
  const [role, setRole] = useState<string>(user?.role ?? "limited");
  const projects = useProjects().data?.projects ?? [];
  const labels = useProjectLabels();
  return (
    <>
      <Choice
        label="Access"
        name="role"
        value={role}
        onChange={(event) => setRole(event.target.value)}
        options={{ limited: "Only the projects below", admin: "Admin: everything" }}
      />
      {role === "limited" &&
        projects.map(({ id, name, description, createdAt }) => {
          const held = user?.memberships.find(({ projectId }) => projectId === id);
          return (
            <Choice
              key={id}
              label={`Role in ${labels[id]}`}
              hint={
                labels[id] === name
                  ? undefined
                  : [description, `Made ${timeOf(createdAt)}`].filter(Boolean).join(" · ")
              }
              name="membership"
              defaultValue={held ? `${id} ${held.role}` : ""}
              options={{
                "": "None",
                [`${id} viewer`]: "Viewer: reads",
                [`${id} member`]: "Member: reads and changes",
              }}
            />
          );
        })}
    </>
  );
}

export function Users() {
  const query = useRead(["users"], () => api.GET("/dashboard/users"));
  const labels = useProjectLabels();
  const [reset, setReset] = useState<Reset>();

  function create(entered: Entered) {
    const login = { username: entered.text("username"), password: entered.exact("password") };
    mustBeNew(login.username, query.data?.users.map((user) => user.username) ?? [], "user");
    return answer(api.POST("/dashboard/users", { body: { ...login, ...accessOf(entered) } }));
  }

  const reach = ({ role, memberships }: User) =>
    role === "admin"
      ? "Admin"
      : memberships.map((held) => `${held.role} of ${labels[held.projectId]}`).join(", ");
  return (
    <Page
      title="Users"
      lead="The operators who can sign in here."
      actions={
        <Ask primary button="Add user" title="Add a user" submit="Add" action={create}>
          <Field label="Username" name="username" autoComplete="off" maxLength={100} required />
          <Field
            label="Password"
            name="password"
            type="password"
            autoComplete="new-password"
            minLength={6}
            required
          />
          <AccessFields />
        </Ask>
      }
    >
      {reset && (
        <Card title={`The new password of ${reset.name}`}>
          <Secret label="New password">{reset.password}</Secret>
        </Card>
      )}
      <Loaded query={query}>
        {({ users }) => (
          <Table
            label="Users"
            rows={users}
            id={(user) => user.id}
            empty="No users."
            columns={{
              Username: (user) => shownName(user.username),
              Access: (user) => reach(user) || "No projects",
              Added: (user) => timeOf(user.createdAt),
              Actions: (user) => <Actions user={user} onReset={setReset} />,
            }}
          />
        )}
      </Loaded>
    </Page>
  );
}

function Actions({ user, onReset }: { user: User; onReset: (reset: Reset) => void }) {
  const params = { path: { userId: user.id } };
  const route = "/dashboard/users/{userId}";
  const me = useUser();
  if (user.id === me.id) return <span className="muted">You</span>;
  const name = shownName(user.username);

  async function resetPassword() {
    const { password } = await answer(api.POST(`${route}/password`, { params }));
    onReset({ name, password });
    scrollTo(0, 0);
  }

  return (
    <div className="row">
      <Ask
        button="Change access"
        title={`Access for ${name}`}
        submit="Save"
        action={(entered) => answer(api.PATCH(route, { params, body: accessOf(entered) }))}
      >
        <AccessFields user={user} />
      </Ask>
      <Ask
        button="Reset password"
        title={`Reset the password of ${name}?`}
        submit="Reset"
        action={resetPassword}
      >
        <p>They are signed out at once. You are shown a new password to pass on.</p>
      </Ask>
      <Ask
        danger
        button="Remove"
        title={`Remove ${name}?`}
        submit="Remove"
        action={() => answer(api.DELETE(route, { params }))}
      >
        <p>They are signed out at once. The API keys that they made stay valid.</p>
      </Ask>
    </div>
  );
}
