// A chat loop on the Vercel AI SDK that recalls before the model and remembers after it.
import { createInterface } from "node:readline";

import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { generateText } from "ai";
import { Memshelf } from "memshelf-client";

const { OPENAI_BASE_URL = "https://api.openai.com/v1", OPENAI_API_KEY, CHAT_MODEL } = process.env;
const provider = createOpenAICompatible({ name: "chat", baseURL: OPENAI_BASE_URL, apiKey: OPENAI_API_KEY });
const memory = new Memshelf();
const { threadId } = await memory.createThread({ dataset: "ana" });

for await (const content of createInterface({ input: process.stdin })) {
  const { prepared, recalled } = await memory.prepareAndRecall(threadId, {
    query: content.slice(0, 2000),
    include: ["profile"],
  });
  const question = { role: "user", content };
  const { text } = await generateText({
    model: provider(CHAT_MODEL),
    system: `You are a helpful assistant.\n${recalled.context}`,
    messages: [...prepared.messages, question],
  });
  await memory.addMessages(threadId, [question, { role: "assistant", content: text }]);
  console.log(text);
}
