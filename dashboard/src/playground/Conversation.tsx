import { useEffect, useRef, useState } from "react";
import { answer, type Client, readAgain, type Schemas, useRead } from "../api/client";
import { Highlighted, MESSAGES, MessageView } from "../memory/messages";
import { changesTo, SettingFields } from "../project/SettingFields";
import { useSettings } from "../project/Settings";
import { useDataset, useStatus } from "../shell/context";
import { Code } from "../ui/Code";
import { Ask } from "../ui/dialogs";
import { Action, Area, Check, Choice, type Entered, Field, Form } from "../ui/forms";
import { Card } from "../ui/Page";
import { useParams } from "../ui/params";
import { Empty, Loaded } from "../ui/states";
import { useOutbox } from "./outbox";
import { promptFor } from "./prompt";

const WORKING = "/v1/memory/working/threads/{threadId}";
const ROLES = ["user", "assistant", "system", "tool"];
// A daily cap and a provider's failure. The chat route has stored the user's turn by then.
const MODEL_FAILURES = [402, 502];

export function Conversation({ operator }: { operator: Client }) {
  const { dataset, memory, path } = useDataset();
  const params = useParams();
  const threadId = params.get("thread");
  const model = useStatus().data?.languageModel;
  const episodic = useSettings().data?.settings.episodic;
  const [prompt, setPrompt] = useState<{ threadId: string; text: string }>();
  const of = (id: string) => ({ params: { path: { threadId: id } } });

  async function newThread(options: Schemas["ThreadCreate"] = {}) {
    const created = await answer(memory.POST("/v1/threads", { body: { ...options, dataset } }));
    started.current = created.threadId;
    params.set({ thread: created.threadId }, !threadId);
    return created.threadId;
  }

  async function compact(id: string) {
    const reply = await answer(memory.POST(`${WORKING}/compact`, of(id)));
    if ("message" in reply) return reply.message;
  }

  // The URL names a new thread only after a render, and the next message may not wait for that.
  const started = useRef<string>(undefined);
  const outbox = useOutbox(async (entered, content, stored) => {
    const turn = await post(entered, content, stored).finally(readAgain);
    stored();
    setPrompt(turn && { threadId: turn.threadId, text: await promptFor(memory, turn) });
  });

  /** Gives the turn if its prompt is to be shown in place of a reply. */
  async function post(entered: Entered, content: string, stored: () => void) {
    const id = threadId ?? started.current ?? (await newThread());
    const systemPrompt = entered.optional("systemPrompt");
    const role = entered.text("role") as Schemas["MessageCreate"]["role"];
    const extras = { name: entered.optional("name"), createdAt: entered.time("createdAt") };
    const isTurn = role === "user" && entered.checked("reply");
    if (isTurn && model && (extras.name || extras.createdAt)) {
      throw new Error("A chat turn has no speaker or time of its own. Turn the reply off.");
    }
    if (isTurn && model) {
      const route = "/dashboard/projects/{projectId}/chat/threads/{threadId}/chat";
      const body = { content, systemPrompt, verbose: true };
      const reply = operator.POST(route, { params: { path: { ...path, threadId: id } }, body });
      const { error, response } = await reply;
      // A proxy's 502 has no code, and the turn may not have arrived.
      if (error?.code && MODEL_FAILURES.includes(response.status)) {
        stored();
        throw new Error(`The message was stored, but got no reply. ${error.error}`);
      }
      await answer(reply);
    } else {
      const body = { role, content, ...extras };
      await answer(memory.POST(`${WORKING}/messages`, { ...of(id), body }));
    }
    const turn = {
      dataset,
      threadId: id,
      content,
      systemPrompt,
      profile: entered.checked("profile"),
    };
    return isTurn && !model ? turn : undefined;
  }

  return (
    <Card
      title="Conversation"
      actions={
        <>
          {threadId && (
            <>
              <Action
                action={() => answer(memory.POST("/v1/threads/{threadId}/end", of(threadId)))}
              >
                End thread
              </Action>
              <Action action={() => compact(threadId)}>Compact</Action>
            </>
          )}
          {episodic && (
            <Ask
              button="New thread"
              title="A new thread, with settings of its own"
              submit="Start"
              action={async (entered) => {
                await newThread({
                  autoCompactThreshold: entered.number("autoCompactThreshold"),
                  settings: { episodic: changesTo("episodic", episodic, entered) },
                });
              }}
            >
              <SettingFields section="episodic" values={episodic} />
              <Field
                label="Compact after this many messages"
                name="autoCompactThreshold"
                type="number"
                min={2}
              />
            </Ask>
          )}
        </>
      }
    >
      {threadId ? (
        <Messages threadId={threadId} />
      ) : (
        <Empty>Try “I moved to Oslo last week”.</Empty>
      )}
      {outbox.unsent.length > 0 && (
        <ol className="conversation" aria-label="Being sent">
          {outbox.unsent.map(({ id, content }) => (
            <li key={id} className="message">
              <small>Being sent</small>
              <Highlighted text={content} />
            </li>
          ))}
        </ol>
      )}
      <Form overlapping submit="Send" action={outbox.send}>
        <Area
          label="Message"
          name="content"
          rows={2}
          required
          hint="Enter sends it. Shift and Enter starts a new line."
          onKeyDown={(event) => {
            if (event.key !== "Enter" || event.shiftKey || event.nativeEvent.isComposing) return;
            event.preventDefault();
            event.currentTarget.form?.requestSubmit();
          }}
        />
        <div className="toolbar">
          <Choice label="Role" name="role" options={ROLES} />
          <Check
            label={model ? `Reply with ${model}` : "Show the prompt"}
            name="reply"
            defaultChecked
          />
          {/* A model's reply comes from the server's chat route, which always has the profile. */}
          {!model && <Check label="With the profile" name="profile" defaultChecked />}
        </div>
        <details>
          <summary>Speaker, time and system prompt</summary>
          <div className="fields">
            <Field label="Speaker" name="name" />
            <Field label="Said at" name="createdAt" type="datetime-local" />
          </div>
          <Area label="System prompt" name="systemPrompt" />
        </details>
      </Form>
      {prompt && prompt.threadId === threadId && (
        <>
          <p className="notice">
            There is no language model to reply, but this is what one would be given. Set
            GEMINI_API_KEY or MEMSHELF_LLM on the server for replies.
          </p>
          <Code label="Prompt">{prompt.text}</Code>
        </>
      )}
    </Card>
  );
}

function Messages({ threadId }: { threadId: string }) {
  const { key, memory } = useDataset();
  const params = { path: { threadId }, query: { order: "desc", limit: 100 } } as const;
  const query = useRead([...key, threadId, "latest"], () => memory.GET(MESSAGES, { params }));
  const log = useRef<HTMLDivElement>(null);
  useEffect(() => {
    if (query.data) log.current?.scrollTo(0, log.current.scrollHeight);
  }, [query.data]);
  return (
    <Loaded query={query}>
      {({ messages }) => (
        <div
          ref={log}
          className="conversation latest"
          role="log"
          aria-label="Messages"
          // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, so the keyboard must reach it
          tabIndex={0}
        >
          {messages.toReversed().map((message) => (
            <MessageView key={message.messageId} message={message} />
          ))}
        </div>
      )}
    </Loaded>
  );
}
