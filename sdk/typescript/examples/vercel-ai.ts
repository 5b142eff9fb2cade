// A chat loop on the Vercel AI SDK that keeps no history of its own.
import { createInterface } from "node:readline";

import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { type ModelMessage, generateText } from "ai";
import { Memshelf, withTurnContext } from "memshelf-client";

const { OPENAI_BASE_URL = "https://api.openai.com/v1", OPENAI_API_KEY, CHAT_MODEL = "gpt-6.1-sol" } = process.env;
const provider = createOpenAICompatible({ name: "chat", baseURL: OPENAI_BASE_URL, apiKey: OPENAI_API_KEY });
const memory = new Memshelf();
const chat = { dataset: "ana", thread: "terminal" };

for await (const content of createInterface({ input: process.stdin })) {
  const turn = await memory.context<ModelMessage>({ ...chat, query: content, format: "vercel" });
  const question: ModelMessage = { role: "user", content };
  const { text, response } = await generateText({
    model: provider(CHAT_MODEL),
    system: ["You are a helpful assistant.", turn.stableContext, turn.system].filter(Boolean).join("\n\n"),
    messages: withTurnContext([...turn.messages, question], turn.turnContext, { format: "vercel" }),
  });
  // With tools on AI SDK 7, record the result's `responseMessages`, which has every step.
  await memory.record({ ...chat, messages: [question, ...response.messages], history: false });
  console.log(text);
}
