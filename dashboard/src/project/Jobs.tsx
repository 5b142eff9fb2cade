import { useState } from "react";
import { Link } from "react-router";
import { answer, api, type Schemas, useRead } from "../api/client";
import { datasetLink, useProject } from "../shell/context";
import { Ask } from "../ui/dialogs";
import { ChoiceFilter, TextFilter } from "../ui/filters";
import { count, exactTimeOf, plural } from "../ui/format";
import { Action } from "../ui/forms";
import { shownName } from "../ui/names";
import { Card, Figures, Page } from "../ui/Page";
import { useCursorPages } from "../ui/paging";
import { useParams } from "../ui/params";
import { Badge, Loaded } from "../ui/states";
import { Table } from "../ui/Table";
import { plainly, workName } from "../ui/wording";
import { Backlog } from "./Backlog";

type Job = Schemas["JobRead"];

const EVERY_MS = 3000;

export function Jobs() {
  const { path } = useProject();
  const read = () =>
    api.GET("/dashboard/projects/{projectId}/browse/backlog", { params: { path } });
  const backlog = useRead([path, "backlog"], read, { every: EVERY_MS });
  return (
    <Page title="Jobs" lead="The work that follows each write: indexing, summaries and facts.">
      <div className="columns">
        <Card title="Backlog">
          <Loaded query={backlog}>{({ kinds }) => <Backlog kinds={kinds} />}</Loaded>
        </Card>
        <Embedder />
      </div>
      <JobList anyFailed={Boolean(backlog.data?.kinds.some((kind) => kind.failed))} />
    </Page>
  );
}

function Embedder() {
  const { path, memory, mayWrite } = useProject();
  const query = useRead([path, "embeddings"], () => memory.GET("/v1/embeddings"), {
    every: (status) => (status?.model && status.embedded < status.total ? EVERY_MS : 10 * EVERY_MS),
  });
  return (
    <Card title="Embedder">
      <Loaded query={query}>
        {({ model, state, dimensions, lastError, embedded, total }) => (
          <>
            <Figures
              of={{
                Health: <Badge>{state}</Badge>,
                Model: model ?? "None: search is by words",
                ...(dimensions && { Dimensions: dimensions }),
                ...(lastError && { "Last error": plainly(lastError) }),
              }}
            />
            {model && (
              <label className="field">
                {count(embedded)} of {count(total)} rows have a vector from this model
                <progress value={total ? embedded / total : 1} />
              </label>
            )}
            {mayWrite && model && embedded < total && (
              <Action action={() => answer(memory.POST("/v1/embeddings/refresh"))}>
                Queue the rest now
              </Action>
            )}
          </>
        )}
      </Loaded>
    </Card>
  );
}

function JobList({ anyFailed }: { anyFailed: boolean }) {
  const { path, memory, mayWrite } = useProject();
  const { get } = useParams();
  const { page, pager } = useCursorPages("jobs", 25);
  const query = { ...page, status: get("status") as Job["status"], dataset: get("dataset") };
  const read = () => memory.GET("/v1/jobs", { params: { query } });
  const jobs = useRead([path, "jobs", query], read, { keep: true, every: EVERY_MS });
  const retry = ({ jobId }: Job) =>
    answer(memory.POST("/v1/jobs/{jobId}/retry", { params: { path: { jobId } } }));
  const [retried, setRetried] = useState<number>();

  async function retryAll() {
    const body = { dataset: query.dataset };
    setRetried((await answer(memory.POST("/v1/jobs/retry", { body }))).retried);
  }

  return (
    <Card
      title="Recent jobs"
      lead="A completed job is kept for a day, a failed one until retried."
      actions={
        <>
          <span role="status">
            {retried !== undefined && `${plural(retried, "job")} queued again.`}
          </span>
          {mayWrite && anyFailed && (
            <Ask button="Retry all" title="Retry all failed jobs?" submit="Retry" action={retryAll}>
              <p>
                Each failed job of{" "}
                {query.dataset ? `“${shownName(query.dataset)}”` : "this project"} gets another
                attempt. A paid model may be called for each.
              </p>
            </Ask>
          )}
        </>
      }
    >
      <div className="fields">
        <ChoiceFilter
          name="status"
          label="Status"
          options={["", "pending", "running", "failed", "completed"]}
        />
        <TextFilter name="dataset" label="Dataset (its whole name)" />
      </div>
      <Loaded query={jobs}>
        {({ jobs, nextCursor }) => (
          <>
            <Table
              label="Jobs"
              rows={jobs}
              id={(job) => job.jobId}
              empty="No jobs match."
              columns={{
                Kind: ({ kind, delivery }) => (
                  <>
                    {workName(kind)}
                    {delivery && (
                      <small>{[delivery.event, delivery.url].filter(Boolean).join(" to ")}</small>
                    )}
                  </>
                ),
                Dataset: ({ dataset }) => (
                  <Link to={datasetLink(path.projectId, dataset)}>{shownName(dataset)}</Link>
                ),
                Status: (job) => <Badge>{job.status}</Badge>,
                Attempts: (job) => `${job.attempts} of ${job.maxAttempts}`,
                Queued: (job) => exactTimeOf(job.createdAt),
                Problem: (job) =>
                  job.lastError && (
                    <div className="row">
                      <span>{plainly(job.lastError)}</span>
                      {job.status === "pending" && (
                        <small>Next try: {exactTimeOf(job.runAt)}</small>
                      )}
                      {job.reviveAt && <small>Goes again by {exactTimeOf(job.reviveAt)}</small>}
                      {job.status === "failed" && mayWrite && (
                        <Action action={() => retry(job)}>Retry</Action>
                      )}
                    </div>
                  ),
              }}
            />
            {pager(nextCursor)}
          </>
        )}
      </Loaded>
    </Card>
  );
}
