import { Link, useNavigate } from "react-router";
import { answer, api, queries, type Schemas } from "../api/client";
import { roleIn, useProjectLabels, useProjects, useUser } from "../shell/context";
import { Ask, AskToDestroy } from "../ui/dialogs";
import { timeOf } from "../ui/format";
import { type Entered, Field } from "../ui/forms";
import { mustBeNew } from "../ui/names";
import { Page } from "../ui/Page";
import { Loaded } from "../ui/states";
import { Table } from "../ui/Table";

type Project = Schemas["ProjectRead"];

const DEFAULT = "default";

/** The API lets two projects share a name, but roles are granted by it. */
function useProjectBody(project?: Project) {
  const others = useProjects().data?.projects.filter(({ id }) => id !== project?.id) ?? [];
  return (entered: Entered) => {
    const name = entered.text("name");
    if (name !== project?.name)
      mustBeNew(
        name,
        others.map((other) => other.name),
        "project",
      );
    return { name, description: entered.optional("description") ?? null };
  };
}

function Fields({ project }: { project?: Project }) {
  const fixed = useUser().role !== "admin" && project?.name === DEFAULT;
  return (
    <>
      <Field
        label="Name"
        name="name"
        defaultValue={project?.name}
        maxLength={100}
        readOnly={fixed}
        hint={fixed ? "Only an admin can change this name." : undefined}
        required
      />
      <Field
        label="Description"
        name="description"
        defaultValue={project?.description ?? ""}
        maxLength={500}
      />
    </>
  );
}

export function Projects() {
  const user = useUser();
  const navigate = useNavigate();
  const labels = useProjectLabels();
  const bodyOf = useProjectBody();

  async function create(entered: Entered) {
    const { project } = await answer(api.POST("/dashboard/projects", { body: bodyOf(entered) }));
    await queries.invalidateQueries({ queryKey: ["projects"] });
    navigate(`/projects/${project.id}`);
  }

  return (
    <Page
      title="Projects"
      lead="Each has its own keys, settings and memory. Nothing crosses between them."
      actions={
        user.role === "admin" && (
          <Ask primary button="New project" title="New project" submit="Create" action={create}>
            <Fields />
          </Ask>
        )
      }
    >
      <Loaded query={useProjects()}>
        {({ projects }) => (
          <Table
            label="Projects"
            rows={projects}
            id={(project) => project.id}
            empty={user.role === "admin" ? "No projects yet." : "Ask an admin for a role in one."}
            columns={{
              Name: (project) => <Link to={project.id}>{labels[project.id]}</Link>,
              Description: (project) => project.description,
              "Your role": (project) => roleIn(user, project.id),
              Created: (project) => timeOf(project.createdAt),
              Actions: (project) => <Actions project={project} role={roleIn(user, project.id)} />,
            }}
          />
        )}
      </Loaded>
    </Page>
  );
}

function Actions({ project, role }: { project: Project; role: string }) {
  const params = { path: { projectId: project.id } };
  const label = useProjectLabels()[project.id] ?? project.id;
  const bodyOf = useProjectBody(project);
  const route = "/dashboard/projects/{projectId}";
  return (
    <div className="row">
      {role !== "viewer" && (
        <Ask
          button={role === "admin" || project.name !== DEFAULT ? "Rename" : "Describe"}
          title="Name and description"
          submit="Save"
          action={(entered) => answer(api.PATCH(route, { params, body: bodyOf(entered) }))}
        >
          {project.name === DEFAULT && role === "admin" && (
            <p>
              The commands and <code>memshelf mcp</code> use the project named “default”. Under
              another name, give them <code>--project</code>.
            </p>
          )}
          <Fields project={project} />
        </Ask>
      )}
      {role === "admin" && (
        <AskToDestroy
          button="Delete"
          title="Delete the project?"
          submit="Delete for good"
          name={label}
          action={() => answer(api.DELETE(route, { params }))}
        >
          <p>Its keys and all of its memory are destroyed. This cannot be undone.</p>
        </AskToDestroy>
      )}
    </div>
  );
}
