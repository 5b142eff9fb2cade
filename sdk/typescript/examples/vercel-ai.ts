// A chat loop on the Vercel AI SDK that keeps no history of its own.
import { createInterface } from "node:readline";

import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { type ModelMessage, generateText } from "ai";
import { Memshelf } from "memshelf-client";

const { OPENAI_BASE_URL = "https://api.openai.com/v1", OPENAI_API_KEY, CHAT_MODEL = "gpt-5" } = process.env;
const provider = createOpenAICompatible({ name: "chat", baseURL: OPENAI_BASE_URL, apiKey: OPENAI_API_KEY });
const memory = new Memshelf();
const chat = { dataset: "ana", thread: "terminal" };

for await (const content of createInterface({ input: process.stdin })) {
  const { context, system, messages } = await memory.context<ModelMessage>({ ...chat, query: content, format: "vercel" });
  const question: ModelMessage = { role: "user", content };
  const { text, response } = await generateText({
    model: provider(CHAT_MODEL),
    system: ["You are a helpful assistant.", system, context].filter(Boolean).join("\n\n"),
    messages: [...messages, question],
  });
  await memory.record({ ...chat, messages: [question, ...response.messages], history: false });
  console.log(text);
}
