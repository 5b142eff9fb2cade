import { Link } from "react-router";
import { type Schemas, useRead } from "../../api/client";
import { useDataset } from "../../shell/context";
import { TextFilter } from "../../ui/filters";
import { count, plural, timeOf } from "../../ui/format";
import { shownName } from "../../ui/names";
import { useCursorPages } from "../../ui/paging";
import { useParams } from "../../ui/params";
import { Badge, Loaded } from "../../ui/states";
import { Table } from "../../ui/Table";
import { AddDocuments } from "./adding";
import { DocumentView } from "./DocumentView";
import { DOCUMENTS, DocumentActions, documentLink, fileOf } from "./documents";

export function DocumentsTab() {
  const { mayWrite } = useDataset();
  const name = useParams().get("document");
  if (name) return <DocumentView key={name} name={name} />;
  return (
    <>
      {mayWrite && <AddDocuments />}
      <DocumentList />
    </>
  );
}

function DocumentList() {
  const { dataset, key, memory, mayWrite, project } = useDataset();
  const prefix = useParams().get("prefix");
  const { page, pager } = useCursorPages("documents", 50);
  const params = { path: { dataset }, query: { ...page, prefix } };
  const read = () => memory.GET(DOCUMENTS, { params });
  const listed = useRead([...key, "documents", params.query], read, { keep: true });
  return (
    <>
      <div className="toolbar">
        <TextFilter name="prefix" label="Name begins with" />
      </div>
      <Loaded query={listed}>
        {({ documents, nextCursor }) => (
          <>
            <Table<Schemas["DocumentRead"]>
              label="Documents"
              rows={documents}
              id={(document) => document.documentId}
              empty={prefix ? "No name begins with that." : "No documents here."}
              numeric={["Passages"]}
              columns={{
                Name: ({ name, title, warnings }) => (
                  <>
                    <Link to={documentLink(project.id, dataset, name)}>{shownName(name)}</Link>{" "}
                    {warnings.length > 0 && <Badge>{plural(warnings.length, "warning")}</Badge>}
                    <small dir="auto">{title}</small>
                  </>
                ),
                File: fileOf,
                Passages: (document) => count(document.passageCount),
                Updated: (document) => timeOf(document.updatedAt),
                ...(mayWrite && {
                  Actions: (document) => <DocumentActions name={document.name} />,
                }),
              }}
            />
            {pager(nextCursor)}
          </>
        )}
      </Loaded>
    </>
  );
}
