import { api, useRead } from "../api/client";
import { useProject } from "../shell/context";

const IDLE_MS = 5000;

export function useSummary(dataset: string, busyMs = 3000) {
  const { path } = useProject();
  const params = { path: { ...path, dataset } };
  const read = () =>
    api.GET("/dashboard/projects/{projectId}/browse/datasets/{dataset}", { params });
  return useRead([path.projectId, dataset, "summary"], read, {
    every: (summary) => (summary?.jobs.pending ? busyMs : IDLE_MS),
  });
}
