import { type Tool, jsonSchema, tool } from "ai";

import { asQuery } from "../conversations.js";
import type { Body, Memshelf } from "../index.js";
import { type OnError, report } from "./reporting.js";

/** Any other option is recall's, such as `limit`, `sharedDatasets` or `where`. */
export interface MemoryToolOptions extends Omit<Body<"recall">, "query"> {
  memory: Memshelf;
  /** What the model is told of the tool. */
  description?: string;
  /** Told of each failure. By default it is logged. */
  onError?: OnError;
}

const DESCRIPTION =
  "Search what the user has said in earlier conversations, the facts known about them, and any stored documents.";
const TIMEOUT_MS = 5000;

/** Lets the model decide when to recall, and what to ask. */
export function memoryTool(options: MemoryToolOptions): Tool<{ query: string }, string> {
  const { memory, description = DESCRIPTION, onError, ...recallOptions } = options;
  return tool({
    description,
    inputSchema: jsonSchema<{ query: string }>({
      type: "object",
      properties: { query: { type: "string", description: "A question, or a few words on the subject." } },
      required: ["query"],
      additionalProperties: false,
    }),
    async execute({ query }) {
      try {
        const hurried = memory.withOptions({ timeout: TIMEOUT_MS, maxRetries: 0 });
        const { context } = await hurried.recall({ ...recallOptions, query: asQuery(query) });
        return context || "Memory has nothing on that.";
      } catch (error) {
        void report(onError, "recall", error);
        return "Memory cannot be reached just now, so go on without it.";
      }
    },
  });
}
