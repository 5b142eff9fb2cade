import { Link } from "react-router";
import { answer, api, useRead } from "../api/client";
import { datasetLink, useDataset } from "../shell/context";
import { TextFilter } from "../ui/filters";
import { plural } from "../ui/format";
import { type Entered, Field, Form } from "../ui/forms";
import { Card } from "../ui/Page";
import { Pager } from "../ui/paging";
import { useParams } from "../ui/params";
import { Empty, Loaded } from "../ui/states";
import { Erase } from "./Erase";
import { MESSAGES, MessageView, textOf, titleOf } from "./messages";

const PAGE = 50;
const THREAD = "/v1/threads/{threadId}";
const PREVIEW = "/dashboard/projects/{projectId}/browse/threads/{threadId}/erasure-preview";
/** Above any sequence number. */
const END = 2 ** 31 - 1;
/** The parameters that say where in the thread a page is. */
const START = { at: null, after: null, before: null };

const reveal = (element: HTMLElement | null) => element?.scrollIntoView({ block: "nearest" });

function usePage(threadId: string) {
  const { key, memory } = useDataset();
  const { get } = useParams();
  const at = Number(get("at")) || 0;
  const before = Number(get("before")) || undefined;
  // A link to one message opens with a few before it.
  const after = before ? 0 : Number(get("after") ?? Math.max(0, at - 3)) || 0;
  const q = get("q")?.trim() || undefined;
  const query = { q, after, before, order: before ? "desc" : "asc", limit: PAGE } as const;

  async function read() {
    const reply = await memory.GET(MESSAGES, { params: { path: { threadId }, query } });
    const { messages = [], hasMore = false, total = 0 } = reply.data ?? {};
    const data = before
      ? { messages: messages.toReversed(), earlier: hasMore, later: before < END }
      : { messages, earlier: after > 0, later: hasMore };
    return { ...reply, data: { ...data, total, q } };
  }

  return { at, page: useRead([...key, threadId, query], read, { keep: true }) };
}

export function ThreadView({ threadId }: { threadId: string }) {
  const { dataset, key, memory, mayWrite, project, path: inProject } = useDataset();
  const params = useParams();
  const path = { threadId };
  const head = useRead([...key, threadId], () => memory.GET(THREAD, { params: { path } }));
  const list = (query: { limit: number; from?: string }) =>
    memory.GET(MESSAGES, { params: { path, query } });
  const start = useRead([...key, threadId, "start"], () => list({ limit: 10 }), { every: false });
  const first = start.data?.messages.find(({ role }) => role === "user");
  const opening = first && [...textOf(first.content).slice(0, 160)].slice(0, 80).join("");
  const { at, page } = usePage(threadId);

  const turn = (to: { after?: number; before?: number }) => () => {
    params.set({ ...START, ...to });
    scrollTo(0, 0);
  };
  const preview = (messageId?: string) => () =>
    answer(
      api.POST(PREVIEW, { params: { path: { ...inProject, threadId }, query: { messageId } } }),
    );
  const erase = (messageId: string) => () =>
    answer(memory.DELETE(`${MESSAGES}/{messageId}`, { params: { path: { threadId, messageId } } }));

  async function eraseThread() {
    await answer(memory.DELETE(THREAD, { params: { path } }));
    await params.set({ ...START, thread: null, q: null }, true);
  }

  async function goToDay(entered: Entered) {
    // Messages show the browser's time, so the day begins in its zone.
    const from = new Date(`${entered.text("day")}T00:00`).toISOString();
    const [found] = (await answer(list({ from, limit: 1 }))).messages;
    if (!found) throw new Error("Nothing was said on or after that day.");
    params.set({ ...START, q: null, at: found.sequenceNumber });
  }

  return (
    <Card
      title={head.data ? titleOf({ ...head.data, opening }) : "Thread"}
      lead={page.data && plural(page.data.total, page.data.q ? "matching message" : "message")}
      actions={
        <>
          <Link to={datasetLink(project.id, dataset, "threads")}>All threads</Link>
          <Link to={datasetLink(project.id, dataset, "episodes", { thread: threadId })}>
            Its episodes
          </Link>
          {mayWrite && (
            <Erase
              button="Erase thread"
              title="Erase the thread?"
              preview={preview()}
              erase={eraseThread}
            >
              <p>Its messages and episodes are destroyed.</p>
            </Erase>
          )}
        </>
      }
    >
      <div className="toolbar">
        <TextFilter name="q" label="Search messages" resets={START} />
        <Form submit="Go" action={goToDay}>
          <Field label="Go to a day" name="day" type="date" max="9999-12-31" required />
        </Form>
        <Link to={params.link(START)}>First</Link>
        <Link to={params.link({ ...START, before: END })}>Latest</Link>
      </div>
      <Loaded query={page}>
        {({ messages, earlier, later, q }) => (
          <>
            <ol className="conversation" aria-label="Messages">
              {messages.map((message) => {
                const { messageId, sequenceNumber } = message;
                const isSought = sequenceNumber === at;
                return (
                  <li key={messageId} aria-current={isSought} ref={isSought ? reveal : undefined}>
                    <MessageView message={message} quote={q}>
                      {q && (
                        <Link to={params.link({ ...START, q: null, at: sequenceNumber })}>
                          Show in the thread
                        </Link>
                      )}
                      {mayWrite && (
                        <Erase
                          title="Erase the message?"
                          preview={preview(messageId)}
                          erase={erase(messageId)}
                        >
                          <p>It is destroyed, and summaries that drew on it are written again.</p>
                        </Erase>
                      )}
                    </MessageView>
                  </li>
                );
              })}
            </ol>
            {!messages.length && <Empty>{q ? "No message matches." : "No messages."}</Empty>}
            <Pager
              label="messages"
              back={earlier ? turn({ before: messages[0]?.sequenceNumber ?? END }) : undefined}
              next={later ? turn({ after: messages.at(-1)?.sequenceNumber }) : undefined}
            />
          </>
        )}
      </Loaded>
    </Card>
  );
}
