import { Link } from "react-router";
import { type Schemas, useRead } from "../../api/client";
import { useDataset } from "../../shell/context";
import { TextFilter } from "../../ui/filters";
import { timeOf } from "../../ui/format";
import { shownName } from "../../ui/names";
import { useCursorPages } from "../../ui/paging";
import { useParams } from "../../ui/params";
import { Badge, Loaded } from "../../ui/states";
import { Table } from "../../ui/Table";
import { RecordView } from "./RecordView";
import { EraseRecord, EXACT, exactly, RECORDS, recordLink } from "./records";

const PREVIEW_CHARS = 200;

export function RecordsTab() {
  const { get } = useParams();
  const [type, id] = [get("type"), get("record")];
  return type && id ? <RecordView key={`${type} ${id}`} type={type} id={id} /> : <RecordList />;
}

function preview({ data }: Schemas["RecordRead"]) {
  const text = JSON.stringify(data);
  return text.length > PREVIEW_CHARS ? `${text.slice(0, PREVIEW_CHARS)}…` : text;
}

function RecordList() {
  const { dataset, key, memory, mayWrite, project } = useDataset();
  const { get } = useParams();
  const [type, where] = [get("type"), get("where")];
  const { page, pager } = useCursorPages("records", 50);
  const params = { path: { dataset }, query: { ...page, type, where } };
  const read = () => exactly<Schemas["RecordPage"]>(memory.GET(RECORDS, { params, ...EXACT }));
  const listed = useRead([...key, "records", params.query], read, { keep: true });
  return (
    <>
      <div className="toolbar">
        <TextFilter name="type" label="Type" />
        <TextFilter name="where" label='Filter, like {"status": "open"}' />
      </div>
      <Loaded query={listed}>
        {({ records, nextCursor }) => (
          <>
            <Table<Schemas["RecordRead"]>
              label="Records"
              rows={records}
              id={(record) => record.versionId}
              empty={
                type || where
                  ? "No record matches."
                  : "No records here. An app puts them through the API, or imports a CSV."
              }
              columns={{
                Record: ({ type, id, profile }) => (
                  <>
                    <Link to={recordLink(project.id, dataset, type, id)}>{shownName(id)}</Link>{" "}
                    {profile && <Badge>in the profile</Badge>}
                    <small>{shownName(type)}</small>
                  </>
                ),
                Data: (record) => <code>{preview(record)}</code>,
                Since: (record) => timeOf(record.validAt),
                ...(mayWrite && { Actions: ({ type, id }) => <EraseRecord {...{ type, id }} /> }),
              }}
            />
            {pager(nextCursor)}
          </>
        )}
      </Loaded>
    </>
  );
}
