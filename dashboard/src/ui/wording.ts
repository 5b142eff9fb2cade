import { Refusal } from "../api/client";

/** What the dashboard calls the fields and settings that the server's messages name. */
const LABELS = new Map(
  Object.entries({
    validAt: "True from",
    validUntil: "True until",
    maxTokens: "Token budget",
    excerptsInContext: "Add excerpts of messages to the block",
    "notes.maxChars": "Longest note",
    "notes.refusePatterns": "Refuse these patterns",
    "notes.pruneAfterDays": "Prune after unused days",
    "caps.dailyTokens": "Model tokens a day",
    "caps.dailyBriefTokens": "Tokens a day for briefs",
    sharedDatasets: "Shared datasets",
    dateOrder: "01/02/2024 is",
    recordType: "Rows are records of the type",
    idColumn: "Column with each record's id",
    dateColumn: "Column with each row's date",
    dryRun: "Only check and count",
    skipBad: "Import the good records even if some are bad",
  }),
);

/** Kinds of job, and operations in the usage log. */
const WORK = new Map(
  Object.entries({
    "messages.index": "Index messages",
    "notes.index": "Index notes",
    "documents.index": "Index documents",
    "records.index": "Index records",
    "derived.index": "Index facts and episodes",
    "terms.refresh": "Refresh search terms",
    "episode.summarise": "Summarise an episode",
    "episode.extract": "Extract facts",
    "episode.search": "Search episodes",
    "note.extract": "Extract facts from a note",
    "facts.reread": "Read again for facts",
    "secrets.mask": "Mask secrets",
    "note.narrate": "Narrate notes",
    "notes.search": "Search notes",
    "claim.review": "Check an added fact",
    "thread.compact": "Compact a thread",
    "briefs.refresh": "Refresh briefs",
    "webhook.deliver": "Call a webhook",
    "notes.prune": "Prune notes",
    recall: "Recall",
    answer: "Answer",
    chat: "Chat",
  }),
);

/** "rateLimit", "rate_limit" and "rate.limit" all give "Rate limit". */
export function spelledOut(name: string) {
  const words = name.replace(/([a-z])([A-Z])/g, "$1 $2").replace(/[_.]/g, " ");
  return words.charAt(0).toUpperCase() + words.slice(1).toLowerCase();
}

export const WORK_KINDS = [...WORK.keys()];

export const workName = (kind: string) => WORK.get(kind) ?? spelledOut(kind);

/** A message of the server's. Any other word in it may be the user's own, and stays. */
export const plainly = (message: string) =>
  message
    .replace(/(is a document): PUT it to .*/, "$1: drop it on a dataset's Documents tab.")
    .replace(/^([a-z]+(?:_[a-z]+)+):/, (_, code) => `${spelledOut(code)}:`)
    .replace(/\w+(?:\.\w+)?/g, (word) => (LABELS.has(word) ? `“${LABELS.get(word)}”` : word));

type Path = (string | number)[];

function labelOf(path: Path, form?: HTMLFormElement | null) {
  const names = path.filter((step) => typeof step === "string");
  // The form's name for a field is its path, or some stretch of that.
  const candidates = names.flatMap((_, start) => [names.slice(start).join("."), names[start]]);
  const control = candidates
    .map((name) => form?.elements.namedItem(name ?? ""))
    .find((found) => found instanceof HTMLElement) as HTMLInputElement | undefined;
  const last = names.at(-1) ?? "";
  const label = control?.labels?.[0]?.textContent ?? LABELS.get(last) ?? spelledOut(last);
  const place = path.at(-1);
  return typeof place === "number" ? `${label}, number ${place + 1}` : label;
}

/** An error, with each field that it names called what the form calls it. */
export function explained(error: Error, form?: HTMLFormElement | null) {
  if (!(error instanceof Refusal)) return error.message;
  const lines = error.issues.map(({ path, message }) => {
    const text = plainly(message.replace(/^(?:Input|String|List|Value) should/, "should"));
    return path.length ? `${labelOf(path, form)}: ${text}` : text;
  });
  return lines.join("\n") || plainly(error.message);
}
