import type { LanguageModelMiddleware } from "ai";

import type { MessageLike } from "./messages.js";

type Generated = Awaited<ReturnType<NonNullable<LanguageModelMiddleware["wrapGenerate"]>>>;
type Streamed = Awaited<ReturnType<NonNullable<LanguageModelMiddleware["wrapStream"]>>>;
type Content = Generated["content"][number];
type Chunk = Streamed["stream"] extends ReadableStream<infer Each> ? Each : never;

/** What the model gave, as the SDK will put it into the next prompt. */
export function asMessage(content: Content[]): MessageLike {
  const parts = content.flatMap((part): object[] => {
    const kept = { type: part.type, providerOptions: part.providerMetadata };
    if (part.type === "text" || part.type === "reasoning") return [{ ...kept, text: part.text }];
    // AI SDK 7 adds the types `reasoning-file` and `custom`.
    if ("data" in part) return [{ ...kept, data: part.data, mediaType: part.mediaType }];
    if ("kind" in part) return [{ ...kept, kind: part.kind }];
    if (part.type !== "tool-call" && part.type !== "tool-result") return [];
    const call = { ...kept, toolCallId: part.toolCallId, toolName: part.toolName };
    return part.type === "tool-call"
      ? [{ ...call, input: parsed(part.input), providerExecuted: part.providerExecuted }]
      : [{ ...call, output: { type: part.isError ? "error-json" : "json", value: part.result } }];
  });
  return { role: "assistant", content: parts };
}

function parsed(input: string): unknown {
  try {
    return JSON.parse(input);
  } catch {
    return {};
  }
}

/** Passes a stream on as it comes. `ended` is called once, with nothing if the reply broke off. */
export function watched(stream: ReadableStream<Chunk>, ended: (content: Content[]) => void): ReadableStream<Chunk> {
  const reader = stream.getReader();
  const content: Content[] = [];
  const open = new Map<string, Extract<Content, { text: string }>>();
  let isOver = false;

  function end(whole: boolean) {
    if (!isOver) ended(whole ? content : []);
    isOver = true;
  }

  function note(chunk: Chunk) {
    const [type, stage] = chunk.type.split("-");
    if ((type === "text" || type === "reasoning") && "id" in chunk) {
      const key = `${type} ${chunk.id}`;
      if (stage === "start" || !open.has(key)) {
        open.set(key, { type, text: "" });
        content.push(open.get(key)!);
      }
      const part = open.get(key)!;
      if ("delta" in chunk) part.text += chunk.delta;
      if ("providerMetadata" in chunk) part.providerMetadata = chunk.providerMetadata ?? part.providerMetadata;
    } else if (["tool-call", "file", "reasoning-file", "custom"].includes(chunk.type)) content.push(chunk as Content);
    else if (chunk.type === "tool-result" && !chunk.preliminary) content.push(chunk);
    else if (chunk.type === "finish") end(chunk.finishReason.unified !== "error");
  }

  return new ReadableStream({
    async pull(controller) {
      const next = await reader.read().catch((error) => {
        end(false);
        throw error;
      });
      if (next.done) {
        end(false);
        return controller.close();
      }
      note(next.value);
      controller.enqueue(next.value);
    },
    cancel(reason) {
      end(false);
      return reader.cancel(reason);
    },
  });
}
