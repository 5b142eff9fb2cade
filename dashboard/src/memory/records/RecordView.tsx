import { Link } from "react-router";
import { type Schemas, useRead } from "../../api/client";
import { datasetLink, useDataset } from "../../shell/context";
import { Code } from "../../ui/Code";
import { timeOf } from "../../ui/format";
import { shownName } from "../../ui/names";
import { Card } from "../../ui/Page";
import { useCursorPages } from "../../ui/paging";
import { Badge, Loaded } from "../../ui/states";
import { EraseRecord, EXACT, exactly, type Name, RECORDS } from "./records";

const isToCome = ({ validAt }: Schemas["RecordRead"]) => new Date(validAt) > new Date();

export function RecordView({ type, id }: Name) {
  const { dataset, key, memory, mayWrite, project } = useDataset();
  const { page, pager } = useCursorPages("versions", 20);
  const params = { path: { dataset, type, id }, query: page };
  const read = () =>
    exactly<Schemas["RecordHistory"]>(
      memory.GET(`${RECORDS}/{type}/{id}/history`, { params, ...EXACT }),
    );
  const history = useRead([...key, "record", type, id, page], read, { keep: true });
  return (
    <>
      <div className="row">
        <Link to={datasetLink(project.id, dataset, "records")}>All records</Link>
      </div>
      <Loaded query={history}>
        {({ versions, nextCursor }) => {
          const current = page.cursor ? undefined : versions.find((each) => !isToCome(each));
          return (
            <Card
              title={`${shownName(type)} ${shownName(id)}`}
              lead="Its versions, the latest first."
              actions={mayWrite && <EraseRecord {...{ type, id }} />}
            >
              <ol className="passages" aria-label="Versions">
                {versions.map((version) => (
                  <li key={version.versionId}>
                    <div className="ends">
                      <span>
                        <strong>From {timeOf(version.validAt)}</strong>{" "}
                        {version === current && <Badge>current</Badge>}{" "}
                        {isToCome(version) && <Badge>to come</Badge>}{" "}
                        {version.profile && <Badge>in the profile</Badge>}
                      </span>
                      <small>stored {timeOf(version.receivedAt)}</small>
                    </div>
                    <Code label={`Data from ${timeOf(version.validAt)}`}>
                      {JSON.stringify(version.data, null, 2)}
                    </Code>
                    {version.metadata && (
                      <small>Metadata: {JSON.stringify(version.metadata)}</small>
                    )}
                  </li>
                ))}
              </ol>
              {pager(nextCursor)}
            </Card>
          );
        }}
      </Loaded>
    </>
  );
}
