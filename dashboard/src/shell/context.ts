import { type Context, createContext, useContext } from "react";
import { api, type Client, type Schemas, useRead } from "../api/client";
import { labelsOf } from "../ui/names";

interface OpenProject {
  project: Schemas["ProjectRead"];
  /** For the routes under /dashboard/projects/{projectId}. */
  path: { projectId: string };
  /** For the /v1 routes, as the operator. */
  memory: Client;
  mayWrite: boolean;
}

export const UserContext = createContext<Schemas["UserRead"] | null>(null);
export const ProjectContext = createContext<OpenProject | null>(null);
export const DatasetContext = createContext<string | null>(null);

function useProvided<T>(context: Context<T | null>): T {
  const value = useContext(context);
  if (value === null) throw new Error("This part is used outside the page that it belongs to.");
  return value;
}

export const useUser = () => useProvided(UserContext);
export const useProject = () => useProvided(ProjectContext);

export function useDataset() {
  const dataset = useProvided(DatasetContext);
  const open = useProject();
  // `key` begins the cache key of whatever is read from this dataset.
  return { ...open, dataset, key: [open.project.id, dataset] };
}

export const useProjects = () => useRead(["projects"], () => api.GET("/dashboard/projects"));
export const useProjectLabels = () =>
  labelsOf(useProjects().data?.projects.map(({ id, name }) => [id, name]) ?? []);
export const useStatus = (every: number | false = false) =>
  useRead(["status"], () => api.GET("/dashboard/status"), { every });

export function roleIn(user: Schemas["UserRead"], projectId: string) {
  if (user.role === "admin") return "admin";
  return user.memberships.find((held) => held.projectId === projectId)?.role ?? "viewer";
}

export const projectApi = (projectId: string) => `/dashboard/projects/${projectId}`;

export const datasetApi = (projectId: string, dataset: string) =>
  `${projectApi(projectId)}/v1/memory/recall/datasets/${encodeURIComponent(dataset)}`;

/** The name goes in the query string, where "/" and "%" need no special care. */
export function datasetLink(projectId: string, dataset: string, tab = "facts", more = {}) {
  return `/projects/${projectId}/datasets/${tab}?${new URLSearchParams({ dataset, ...more })}`;
}
