import { useEffect, useRef } from "react";
import { Link, Navigate, NavLink, Outlet } from "react-router";
import { queries } from "../api/client";
import { DatasetContext, datasetLink, useProject } from "../shell/context";
import { plural } from "../ui/format";
import { shownName } from "../ui/names";
import { Page } from "../ui/Page";
import { useParams } from "../ui/params";
import { FactDetail } from "./FactDetail";
import { useSummary } from "./summary";

const TABS = {
  facts: "Facts",
  profile: "Profile",
  graph: "Entities",
  threads: "Threads",
  episodes: "Episodes",
  notes: "Notes",
  documents: "Documents",
  records: "Records",
  briefs: "Briefs",
  recall: "Recall",
  data: "Export and erase",
};

export function DatasetPage() {
  const dataset = useParams().get("dataset");
  if (!dataset) return <Navigate replace to="." />;
  if (dataset === "." || dataset === "..") {
    const lead = "A browser cannot put this name in a URL. The command line and the SDKs can.";
    return <Page title={`The dataset “${dataset}”`} lead={lead} />;
  }
  return <Dataset key={dataset} dataset={dataset} />;
}

function Dataset({ dataset }: { dataset: string }) {
  const projectId = useProject().project.id;
  const summary = useSummary(dataset).data;
  const pending = summary?.jobs.pending ?? 0;
  const seen = useRef(summary);
  // Whenever the dataset has changed, all that is shown of it is read again at once.
  useEffect(() => {
    if (seen.current && seen.current !== summary) {
      queries.invalidateQueries({
        queryKey: [projectId, dataset],
        predicate: ({ queryKey }) => queryKey[2] !== "summary",
      });
    }
    seen.current = summary;
  }, [summary, projectId, dataset]);
  const jobs = `/projects/${projectId}/jobs?${new URLSearchParams({ dataset })}`;
  const counts =
    summary &&
    [
      plural(summary.facts, "current fact"),
      plural(summary.entities, "entity", "entities"),
      `${plural(summary.messages, "message")} in ${plural(summary.threads, "thread")}`,
      plural(summary.notes, "note"),
      plural(summary.documents, "document"),
      plural(summary.records, "record"),
    ].join(" · ");
  return (
    <DatasetContext value={dataset}>
      <Page
        title={shownName(dataset)}
        lead={counts ?? "…"}
        actions={
          <>
            {pending > 0 && <Link to={jobs}>{plural(pending, "job")} under way</Link>}
            {!!summary?.jobs.failed && (
              <Link to={`${jobs}&status=failed`}>{plural(summary.jobs.failed, "failed job")}</Link>
            )}
          </>
        }
      >
        <nav className="tabs" aria-label="This dataset">
          {Object.entries(TABS).map(([tab, label]) => (
            <NavLink key={tab} to={datasetLink(projectId, dataset, tab)}>
              {label}
            </NavLink>
          ))}
        </nav>
        <Outlet />
        <FactDetail />
      </Page>
    </DatasetContext>
  );
}
