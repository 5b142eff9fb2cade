import { plain } from "../conversations.js";
import type { Body } from "../transport.js";

/** A model message has `content`, and a UI message `parts`. */
export interface MessageLike {
  role: string;
  id?: string;
  content?: unknown;
  parts?: unknown;
}

type Part = { type: string; text?: string };

const ROLES = ["user", "assistant", "system", "tool"];

function partsOf({ content, parts }: MessageLike): Part[] {
  const given = parts ?? content;
  const all: (Part | string)[] = Array.isArray(given) ? given : typeof given === "string" ? [given] : [];
  return all
    .map((part) => (typeof part === "string" ? { type: "text", text: part } : part))
    .filter((part) => part.type !== "text" || part.text);
}

export function textOf(message: MessageLike): string {
  return partsOf(message)
    .flatMap((part) => (part.type === "text" ? [part.text] : []))
    .join("\n");
}

/** For `addMessages`. Calls, results, files and reasoning stay parts, and a message with nothing in it is left out. */
export function toMemoryMessages(messages: readonly MessageLike[]): Body<"add_message">[] {
  return messages.flatMap((message) => {
    const parts = partsOf(message);
    const shown = parts.filter(({ type }) => !/^(step-start|data-|source-)/.test(type));
    if (!ROLES.includes(message.role) || !shown.length) return [];
    const isText = parts.every(({ type }) => type === "text");
    const said = isText ? { content: textOf(message) } : message.parts ? { parts } : { content: parts };
    return [plain({ ...(message.id ? { id: message.id } : {}), role: message.role, ...said })];
  });
}
