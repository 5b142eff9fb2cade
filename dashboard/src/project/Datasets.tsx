import { Link, useNavigate } from "react-router";
import { api, type Schemas, useRead } from "../api/client";
import { datasetLink, useProject } from "../shell/context";
import { Ask } from "../ui/dialogs";
import { TextFilter } from "../ui/filters";
import { count, timeOf } from "../ui/format";
import { type Entered, Field } from "../ui/forms";
import { shownName } from "../ui/names";
import { Page } from "../ui/Page";
import { useOffsetPages } from "../ui/paging";
import { useParams } from "../ui/params";
import { Loaded } from "../ui/states";
import { Table } from "../ui/Table";

// Sorting by activity reads all of the project's threads.
const EVERY_MS = 15_000;

export function useDatasets(query: { limit: number; offset?: number; q?: string }) {
  const { path } = useProject();
  const read = () =>
    api.GET("/dashboard/projects/{projectId}/browse/datasets", { params: { path, query } });
  return useRead([path, "datasets", query], read, { keep: true, every: EVERY_MS });
}

const firstTab = ({ documentCount, recordCount, threadCount, factCount }: Schemas["DatasetRow"]) =>
  threadCount || factCount
    ? "facts"
    : documentCount
      ? "documents"
      : recordCount
        ? "records"
        : "facts";

export function DatasetTable({ rows, empty }: { rows: Schemas["DatasetRow"][]; empty: string }) {
  const { project } = useProject();
  return (
    <Table
      label="Datasets"
      rows={rows}
      id={(row) => row.dataset}
      empty={empty}
      numeric={["Threads", "Current facts", "Documents", "Records"]}
      columns={{
        Dataset: (row) => (
          <Link to={datasetLink(project.id, row.dataset, firstTab(row))}>
            {shownName(row.dataset)}
          </Link>
        ),
        "Last active": (row) => timeOf(row.lastActivityAt),
        Threads: (row) => count(row.threadCount),
        "Current facts": (row) => count(row.factCount),
        Documents: (row) => count(row.documentCount),
        Records: (row) => count(row.recordCount),
      }}
    />
  );
}

export function Datasets() {
  const q = useParams().get("q");
  const { page, pager } = useOffsetPages("datasets", 50);
  const query = useDatasets({ ...page, q });
  const { project, mayWrite } = useProject();
  const navigate = useNavigate();
  // The dataset is made by its first document.
  const open = async (entered: Entered) =>
    navigate(datasetLink(project.id, entered.text("dataset"), "documents"));
  return (
    <Page
      title="Datasets"
      lead="A dataset is one person's or one repository's memory, or knowledge that others share."
      actions={
        mayWrite && (
          <Ask button="Add documents" title="Add documents" submit="Continue" action={open}>
            <Field
              label="To the dataset"
              name="dataset"
              maxLength={256}
              required
              hint="A new one, such as handbook, or one that is here."
            />
          </Ask>
        )
      }
    >
      <div className="fields">
        <TextFilter name="q" label="Search by name" />
      </div>
      <Loaded query={query}>
        {({ datasets, total }) => (
          <>
            <DatasetTable
              rows={datasets}
              empty={q ? "No name has that in it." : "None yet. The overview shows how to start."}
            />
            {pager(total)}
          </>
        )}
      </Loaded>
    </Page>
  );
}
