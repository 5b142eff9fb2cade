import assert from "node:assert/strict";
import { MemoryClient } from "mem0ai-2";

const client = new MemoryClient({ apiKey: process.env.MEM0_API_KEY, host: process.env.MEM0_HOST });
const messages = [{ role: "user", content: "I am allergic to peanuts" }];
const filters = { AND: [{ user_id: "ana" }] };

const [{ id }] = await client.add(messages, { user_id: "ana" });
for (const reply of [
  await client.search("food allergies", { user_id: "ana" }),
  await client.search("food allergies", { api_version: "v2", filters }),
  (await client.search("food allergies", { user_id: "ana", output_format: "v1.1" })).results,
  await client.getAll({ user_id: "ana" }),
  (await client.getAll({ api_version: "v2", filters, page: 1, page_size: 5 })).results,
]) {
  assert.deepEqual(reply.map((memory) => memory.id), [id]);
}
await client.deleteAll({ user_id: "ana" });
assert.deepEqual(await client.getAll({ user_id: "ana" }), []);
