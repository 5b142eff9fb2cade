import assert from "node:assert/strict";
import { MemoryClient } from "mem0ai";

const client = new MemoryClient({ apiKey: process.env.MEM0_API_KEY, host: process.env.MEM0_HOST });
const filters = { user_id: "ana" };
const said = (content) => [{ role: "user", content }];
const listed = async () => (await client.getAll({ filters })).results.map((m) => m.memory);

const options = { userId: "ana", agentId: "bot", metadata: { topicName: "health" } };
const [{ id }] = (await client.add(said("I am allergic to peanuts"), options)).results;
await client.add(said("Aisle seat"), { userId: "ana", runId: "r", infer: false });
const [found] = (await client.search("What food must I avoid?", { filters, topK: 1 })).results;
assert.deepEqual([found.id, found.agentId, found.metadata], [id, "bot", options.metadata]);
const page = await client.getAll({ filters, page: 2, pageSize: 1 });
assert.deepEqual([page.count, page.results[0].id], [2, id]);

await client.update(id, { text: "I am allergic to nuts" });
await client.batchUpdate([{ memoryId: id, text: "No nuts" }]);
assert.equal((await client.get(id)).memory, "No nuts");
assert.equal((await client.history(id)).at(-1).oldMemory, "I am allergic to nuts");
assert.equal((await client.users()).totalUsers, 1);

await client.deleteAll({ userId: "ana", runId: "r" });
assert.deepEqual(await listed(), ["No nuts"]);
await client.batchDelete([id]);
await assert.rejects(client.delete(id), { name: "MemoryNotFoundError" });
await assert.rejects(client.getProject({}), { name: "ValidationError", message: /not support/ });
await client.add(said("Window seat"), { userId: "ana" });
await client.deleteUsers({ userId: "ana" });
assert.deepEqual(await listed(), []);
