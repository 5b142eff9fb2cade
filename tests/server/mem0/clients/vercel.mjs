import assert from "node:assert/strict";
import { addMemories, createMem0, getMemories } from "@mem0/vercel-ai-provider";
import { generateText } from "ai";

const host = process.env.MEM0_HOST;
const mem0 = createMem0({
  provider: "openai",
  mem0ApiKey: process.env.MEM0_API_KEY,
  mem0Config: { host },
  apiKey: "stand-in",
  config: { baseURL: process.env.MODEL_URL },
});

await addMemories("I am allergic to shellfish", { host, user_id: "ben" });
const model = mem0.chat("stand-in", { user_id: "ana" });
await generateText({ model, system: "Be brief", prompt: "I am allergic to peanuts" });
const { text } = await generateText({ model, prompt: "What food must I avoid?" });
assert.equal(text, "A reply from the model.");
const [best] = await getMemories("allergies", { host, user_id: "ben" });
assert.equal(best.memory, "I am allergic to shellfish");
