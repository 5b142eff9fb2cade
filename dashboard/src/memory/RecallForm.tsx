import type { Schemas } from "../api/client";
import { Area, Check, type Entered, Field, Form } from "../ui/forms";
import type { Note } from "./notes";

export type RecallOptions = Omit<Schemas["RecallRequest"], "dataset">;

type Extra = NonNullable<RecallOptions["include"]>[number];

export const USUAL_BUDGET = 1500;

const EXTRAS = [
  "raw",
  "messages",
  "notes",
  "documents",
  "records",
  "episodes",
  "synthesis",
] as const;
const NUMBERS = {
  limit: "Most facts",
  messageLimit: "Most messages",
  noteLimit: "Most notes",
  passageLimit: "Most passages",
  recordLimit: "Most records",
};
const TIMES = { validAt: "True at", asOf: "As known at", from: "Said from", to: "Said until" };

function optionsOf(entered: Entered): RecallOptions {
  const some = <T,>(items: T[]) => (items.length ? items : undefined);
  const numbers = [...Object.keys(NUMBERS), "maxTokens", "minConfidence", "threadWindow"];
  const scopes = entered.list("scopes").map((text) => {
    const [scope, ...id] = text.split(":");
    return { scope: scope as Note["scope"], scopeId: id.join(":") || undefined };
  });
  return {
    query: entered.optional("query"),
    include: ["explain", ...(entered.all("include") as Extra[])],
    rerank: entered.checked("rerank"),
    tags: some(entered.list("tags")),
    briefs: some(entered.list("briefs")),
    threadIds: some(entered.list("threadIds")),
    threadId: entered.text("threadId").trim() || undefined,
    scopes: some(scopes),
    sharedDatasets: some(entered.list("sharedDatasets", "\n")),
    where: entered.object("where"),
    // A blank one is not sent: a limit, even the default one, stops the block filling its budget.
    ...Object.fromEntries(numbers.map((name) => [name, entered.number(name)])),
    ...Object.fromEntries(Object.keys(TIMES).map((name) => [name, entered.time(name)])),
  };
}

interface Props {
  initial: RecallOptions;
  /** Whether the page knows the thread that the query continues, so that it is not asked for. */
  inThread: boolean;
  run: (options: RecallOptions) => Promise<unknown>;
}

export function RecallForm({ initial, inThread, run }: Props) {
  const was = (name: string) => String(initial[name as keyof RecallOptions] ?? "");
  const field = (name: string) => ({ name, defaultValue: was(name) });
  const localTime = (name: string) =>
    was(name) && new Date(was(name)).toLocaleString("sv-SE").replace(" ", "T").slice(0, 16);
  const scopes = initial.scopes?.map((s) => [s.scope, s.scopeId].filter(Boolean).join(":"));
  const include = (extra: Extra) => ({
    name: "include",
    value: extra,
    defaultChecked: initial.include?.includes(extra),
  });
  return (
    <Form submit="Recall" action={(entered) => run(optionsOf(entered))}>
      <div className="question">
        <Field
          label="Query"
          {...field("query")}
          maxLength={2000}
          hint="Blank asks who the user is."
        />
        <Field label="Token budget" {...field("maxTokens")} type="number" min={1} />
      </div>
      <div className="fields halves">
        <Area
          label="Shared datasets"
          name="sharedDatasets"
          rows={2}
          defaultValue={initial.sharedDatasets?.join("\n")}
          hint="Others to search too, one on each line."
        />
        <Area
          label="Where"
          name="where"
          rows={2}
          spellCheck={false}
          defaultValue={initial.where ? JSON.stringify(initial.where) : ""}
          hint={'A filter on metadata, such as {"team": "billing"}'}
        />
      </div>
      <Check label="Open with the profile" {...include("profile")} />
      <details>
        <summary>More options</summary>
        <div className="fields">
          {Object.entries(NUMBERS).map(([name, label]) => (
            <Field
              key={name}
              label={label}
              {...field(name)}
              type="number"
              min={name === "passageLimit" ? 0 : 1}
              max={100}
            />
          ))}
          <Field
            label="Least confidence"
            {...field("minConfidence")}
            type="number"
            min={0}
            max={1}
            step="any"
          />
          {Object.entries(TIMES).map(([name, label]) => (
            <Field
              key={name}
              {...{ name, label }}
              type="datetime-local"
              defaultValue={localTime(name)}
            />
          ))}
          <Field label="Briefs" {...field("briefs")} hint="Their names, with commas between." />
          <Field label="Tags" {...field("tags")} hint="With commas between." />
          <Field label="Thread ids" {...field("threadIds")} hint="With commas between." />
          {!inThread && (
            <Field
              label="Continues thread"
              {...field("threadId")}
              hint="The id of the thread that the query is asked in."
            />
          )}
          <Field
            label="Messages in the prompt"
            {...field("threadWindow")}
            type="number"
            min={0}
            max={100}
            hint="So many of the thread's latest are not repeated. Blank is 20."
          />
          <Field
            label="Scopes of notes"
            name="scopes"
            defaultValue={scopes?.join(", ")}
            hint="Such as: global, session:42"
          />
        </div>
        <div className="row">
          <Check label="Re-rank" name="rerank" defaultChecked={initial.rerank} />
          {EXTRAS.map((extra) => (
            <Check key={extra} label={`Include ${extra}`} {...include(extra)} />
          ))}
        </div>
      </details>
    </Form>
  );
}
