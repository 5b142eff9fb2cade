import type { ReactNode } from "react";
import type { Schemas } from "../api/client";
import { timeOf } from "../ui/format";
import { Badge } from "../ui/states";

export const MESSAGES = "/v1/memory/working/threads/{threadId}/messages";

type Message = Schemas["MessageRead"];

export function textOf(content: Message["content"]) {
  if (!Array.isArray(content)) return content ?? "";
  return content
    .map(({ type, text }) => (typeof text === "string" ? text : `[${type}]`))
    .join("\n");
}

interface Titled {
  threadId: string;
  metadata: Record<string, unknown> | null;
  opening?: string | null;
}

/** The name that a thread's app or its file gave it, or else its first words. */
export function titleOf({ threadId, metadata, opening }: Titled) {
  const names = [metadata?.title, metadata?.name, opening?.trim() && `“${opening.trim()}”`];
  const given = names.find((name) => typeof name === "string" && name.trim());
  return typeof given === "string" ? given : `Thread ${threadId.slice(0, 8)}`;
}

/** A model's quote may differ from its source in case, spaces and punctuation. */
function find(text: string, quote: string): [number, number] | undefined {
  if (text.includes(quote)) return [text.indexOf(quote), text.indexOf(quote) + quote.length];
  const words = quote.match(/[\p{L}\p{N}]+/gu);
  const match = words && new RegExp(words.join("[^\\p{L}\\p{N}]*"), "iu").exec(text);
  return match ? [match.index, match.index + match[0].length] : undefined;
}

export function Highlighted({ text, quote }: { text: string; quote?: string | null }) {
  const place = quote ? find(text, quote) : undefined;
  return (
    <p className="text" dir="auto">
      {place ? text.slice(0, place[0]) : text}
      {place && <mark>{text.slice(...place)}</mark>}
      {place && text.slice(place[1])}
    </p>
  );
}

interface Props {
  message: Message;
  quote?: string | null;
  children?: ReactNode;
}

export function MessageView({ message, quote, children }: Props) {
  const { role, name, toolCalls } = message;
  return (
    <div className={`message ${role}`}>
      <div className="ends">
        <small>
          <strong>{name ?? role}</strong>
          {name && role !== "user" && ` (${role})`} · {timeOf(message.createdAt)} · #
          {message.sequenceNumber} {message.compactedAt && <Badge>compacted</Badge>}
        </small>
        {children}
      </div>
      <Highlighted text={textOf(message.content)} quote={quote} />
      {toolCalls && <pre>{JSON.stringify(toolCalls, null, 2)}</pre>}
    </div>
  );
}
