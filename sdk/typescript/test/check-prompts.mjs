// Puts the prompts on stdin through the AI SDK's own checks. tests/sdk/test_provider_types.py makes them.
import { json } from "node:stream/consumers";

import * as ai from "ai";

globalThis.AI_SDK_LOG_WARNINGS = false;
const reply = { content: [], finishReason: { unified: "stop" }, usage: { inputTokens: {}, outputTokens: {} }, warnings: [] };
const model = { specificationVersion: "v3", provider: "none", supportedUrls: { "*/*": [/^/] }, doGenerate: async () => reply };

for (const { label, format, prompt } of await json(process.stdin)) {
  try {
    const messages = format === "vercel" ? prompt : await ai.convertToModelMessages(await ai.validateUIMessages({ messages: prompt }));
    for (const message of messages) ai.modelMessageSchema.parse(message);
    await ai.generateText({ model, messages });
  } catch (error) {
    console.error(label, JSON.stringify(prompt), error.message.slice(0, 2000));
    process.exit(1);
  }
}
