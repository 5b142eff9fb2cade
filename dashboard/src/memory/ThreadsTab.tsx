import { Link } from "react-router";
import { answer, api, useRead } from "../api/client";
import { datasetLink, useDataset } from "../shell/context";
import { Ask } from "../ui/dialogs";
import { count, plural, timeOf } from "../ui/format";
import { Card } from "../ui/Page";
import { Pager, useOffsetPages } from "../ui/paging";
import { useParams } from "../ui/params";
import { Empty, Loaded } from "../ui/states";
import { Table } from "../ui/Table";
import { MESSAGES, MessageView, textOf } from "./messages";

const PAGE = 50;

export function ThreadsTab() {
  const threadId = useParams().get("thread");
  return threadId ? <Thread key={threadId} threadId={threadId} /> : <ThreadList />;
}

interface Titled {
  threadId: string;
  metadata: Record<string, unknown> | null;
  opening?: string | null;
}

/** The name that its app or its file gave it, or else its first words. */
export function titleOf({ threadId, metadata, opening }: Titled) {
  const names = [metadata?.title, metadata?.name, opening?.trim() && `“${opening.trim()}”`];
  const given = names.find((name) => typeof name === "string" && name.trim());
  return typeof given === "string" ? given : `Thread ${threadId.slice(0, 8)}`;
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

function Thread({ threadId }: { threadId: string }) {
  const { dataset, key, memory, mayWrite, project } = useDataset();
  const params = useParams();
  const path = { threadId };
  const route = "/v1/threads/{threadId}";
  const head = useRead([...key, threadId], () => memory.GET(route, { params: { path } }));
  // A link to one message opens with a few before it.
  const at = Number(params.get("at")) || 0;
  const after = Number(params.get("after") ?? Math.max(0, at - 3)) || 0;
  const read = () => memory.GET(MESSAGES, { params: { path, query: { after, limit: PAGE } } });
  const query = useRead([...key, threadId, after], read, { keep: true });
  const first = after ? undefined : query.data?.messages.find(({ role }) => role === "user");
  const opening = first && [...textOf(first.content).slice(0, 160)].slice(0, 80).join("");
  const turn = (to: number) => () => {
    params.set({ at: null, after: Math.max(0, to) });
    scrollTo(0, 0);
  };
  const erase = (messageId: string) =>
    answer(memory.DELETE(`${MESSAGES}/{messageId}`, { params: { path: { threadId, messageId } } }));

  async function eraseThread() {
    await answer(memory.DELETE(route, { params: { path } }));
    await params.set({ thread: null, at: null, after: null }, true);
  }

  return (
    <Card
      title={head.data ? titleOf({ ...head.data, opening }) : "Thread"}
      lead={query.data && plural(query.data.total, "message")}
      actions={
        <>
          <Link to={params.link({ thread: null, at: null, after: null })}>All threads</Link>
          <Link to={datasetLink(project.id, dataset, "episodes", { thread: threadId })}>
            Its episodes
          </Link>
          {mayWrite && (
            <Ask
              danger
              button="Erase thread"
              title="Erase the thread?"
              submit="Erase"
              action={eraseThread}
            >
              <p>Its messages, episodes and the facts that only it supports are destroyed.</p>
            </Ask>
          )}
        </>
      }
    >
      <Loaded query={query}>
        {({ messages, hasMore }) => (
          <>
            <ol className="conversation" aria-label="Messages">
              {messages.map((message) => (
                <li key={message.messageId} aria-current={message.sequenceNumber === at}>
                  <MessageView message={message}>
                    {mayWrite && (
                      <Ask
                        danger
                        button="Erase"
                        title="Erase the message?"
                        submit="Erase"
                        action={() => erase(message.messageId)}
                      >
                        <p>It is destroyed, with the facts that only it supports.</p>
                      </Ask>
                    )}
                  </MessageView>
                </li>
              ))}
            </ol>
            {!messages.length && <Empty>No messages.</Empty>}
            <Pager
              label="messages"
              back={after > 0 ? turn(after - PAGE) : undefined}
              next={hasMore ? turn(messages.at(-1)?.sequenceNumber ?? 0) : undefined}
            />
          </>
        )}
      </Loaded>
    </Card>
  );
}
