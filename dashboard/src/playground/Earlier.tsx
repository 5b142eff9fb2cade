import { Link } from "react-router";
import { api, useRead } from "../api/client";
import { titleOf } from "../memory/messages";
import { useProject } from "../shell/context";
import { count, timeOf } from "../ui/format";
import { Card } from "../ui/Page";
import { useOffsetPages } from "../ui/paging";
import { useParams } from "../ui/params";
import { Loaded } from "../ui/states";
import { Table } from "../ui/Table";

export const SCRATCH = "playground-";

/** The threads of all of the project's scratch datasets. */
export function Earlier() {
  const { path } = useProject();
  const { get, link } = useParams();
  const { page, pager } = useOffsetPages("conversations", 10);
  const params = { path, query: { ...page, datasetPrefix: SCRATCH } };
  const read = () => api.GET("/dashboard/projects/{projectId}/browse/threads", { params });
  return (
    <Card title="Conversations so far">
      <Loaded query={useRead([path, "conversations", page], read, { keep: true })}>
        {({ threads, total }) => (
          <>
            <Table
              label="Conversations"
              rows={threads}
              id={(row) => row.threadId}
              empty="None yet."
              numeric={["Messages"]}
              columns={{
                Conversation: (row) =>
                  row.threadId === get("thread") ? (
                    <strong>{titleOf(row)}</strong>
                  ) : (
                    <Link
                      to={link({ dataset: row.dataset, thread: row.threadId, ask: null })}
                      onClick={() => scrollTo(0, 0)}
                    >
                      {titleOf(row)}
                    </Link>
                  ),
                Dataset: (row) => row.dataset,
                "Last written to": (row) => timeOf(row.lastActivityAt),
                Messages: (row) => count(row.messageCount),
              }}
            />
            {pager(total)}
          </>
        )}
      </Loaded>
    </Card>
  );
}
