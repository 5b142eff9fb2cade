import { Link } from "react-router";
import { type Schemas, useRead } from "../../api/client";
import { datasetLink, useDataset } from "../../shell/context";
import { TextFilter } from "../../ui/filters";
import { count, plural, timeOf } from "../../ui/format";
import { shownName } from "../../ui/names";
import { Card } from "../../ui/Page";
import { useCursorPages } from "../../ui/paging";
import { useParams } from "../../ui/params";
import { Empty, Loaded, Warnings } from "../../ui/states";
import { DOCUMENTS, DocumentActions, documentLink, fileOf } from "./documents";
import { PassageText } from "./PassageText";

type Passage = Schemas["PassageRead"];

export function DocumentView({ name }: { name: string }) {
  const { dataset, key, memory, mayWrite, project } = useDataset();
  const { get } = useParams();
  const { page, pager } = useCursorPages("passages", 50);
  const printed = Number(get("page")) || undefined;
  const query = { ...page, page: printed, passageId: printed ? undefined : get("passage") };
  const read = () =>
    memory.GET(`${DOCUMENTS}/{name}`, { params: { path: { dataset, name }, query } });
  const contents = useRead([...key, "document", name, query], read, { keep: true });
  return (
    <>
      <div className="row">
        <Link to={datasetLink(project.id, dataset, "documents")}>All documents</Link>
        {(query.cursor || query.page || query.passageId) && (
          <Link to={documentLink(project.id, dataset, name)}>From the start</Link>
        )}
      </div>
      <Loaded query={contents}>
        {({ document, passages, nextCursor }) => (
          <Card
            title={shownName(name)}
            lead={[
              document.title,
              fileOf(document),
              plural(document.passageCount, "passage"),
              `updated ${timeOf(document.updatedAt)}`,
            ]
              .filter(Boolean)
              .join(" · ")}
            actions={mayWrite && <DocumentActions name={name} />}
          >
            {document.metadata && <code>{JSON.stringify(document.metadata)}</code>}
            <Warnings of={document.warnings} />
            {(document.pages ?? 0) > 1 && (
              <div className="toolbar">
                <TextFilter name="page" label="Go to page" type="number" />
              </div>
            )}
            <ol className="passages" aria-label="Passages">
              {passages.map((passage, at) => (
                <li key={passage.passageId} aria-current={passage.passageId === query.passageId}>
                  {placeOf(passage) !== placeOf(passages[at - 1]) && <Place {...passage} />}
                  <PassageText content={passage.content} />
                </li>
              ))}
            </ol>
            {!passages.length && <Empty>No passage begins on or after that page.</Empty>}
            {pager(nextCursor, stretchOf(passages, document.passageCount))}
          </Card>
        )}
      </Loaded>
    </>
  );
}

function stretchOf(passages: Passage[], total: number) {
  const start = passages[0]?.position ?? 0;
  return `${count(start + 1)}–${count(start + passages.length)} of ${count(total)}`;
}

const placeOf = (passage?: Passage) => JSON.stringify([passage?.headings, passage?.page]);

function Place({ headings, page }: Passage) {
  if (!headings.length && page === null) return null;
  return (
    <div className="ends">
      <strong dir="auto">{headings.join(" > ")}</strong>
      {page !== null && <small>page {page}</small>}
    </div>
  );
}
