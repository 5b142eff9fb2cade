import { Link } from "react-router";
import { api, useRead } from "../api/client";
import { useDataset } from "../shell/context";
import { count, timeOf } from "../ui/format";
import { useOffsetPages } from "../ui/paging";
import { useParams } from "../ui/params";
import { Loaded } from "../ui/states";
import { Table } from "../ui/Table";
import { titleOf } from "./messages";
import { ThreadView } from "./ThreadView";

const PAGE = 50;

export function ThreadsTab() {
  const threadId = useParams().get("thread");
  return threadId ? <ThreadView key={threadId} threadId={threadId} /> : <ThreadList />;
}

function ThreadList() {
  const { dataset, key, path } = useDataset();
  const { link } = useParams();
  const { page, pager } = useOffsetPages("threads", PAGE);
  const params = { path, query: { ...page, dataset } };
  const read = () => api.GET("/dashboard/projects/{projectId}/browse/threads", { params });
  return (
    <Loaded query={useRead([...key, "threads", page], read, { keep: true })}>
      {({ threads, total }) => (
        <>
          <Table
            label="Threads"
            rows={threads}
            id={(thread) => thread.threadId}
            empty="This dataset has no threads."
            numeric={["Messages"]}
            columns={{
              Thread: (row) => <Link to={link({ thread: row.threadId })}>{titleOf(row)}</Link>,
              Tags: (row) => row.tags.join(", "),
              Began: (row) => timeOf(row.createdAt),
              "Last written to": (row) => timeOf(row.lastActivityAt),
              Messages: (row) => count(row.messageCount),
            }}
          />
          {pager(total)}
        </>
      )}
    </Loaded>
  );
}
