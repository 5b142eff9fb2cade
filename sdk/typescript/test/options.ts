// Never run: tests/sdk/test_types.py compiles it. An error that is expected and missing fails too.
import { type Fields, Memshelf } from "memshelf-client";
import { memoryMiddleware, memoryTool } from "memshelf-client/ai";

const memory = new Memshelf();
const options: Fields<"recall", "dataset"> = { maxTokens: 500, include: ["notes"] };

await memory.recall({ dataset: "ana", scopes: [{ scope: "project", scopeId: "shop" }], ...options });
await memory.listFacts("ana", { includeInvalidated: true, entity: "Oslo" });
await memory.listMessages("thread", { order: "desc" });
await memory.importDataset("ana", {}, { dateOrder: "dmy" });
await memory.addMessages("thread", [{ role: "user", content: "Hello" }]);
await memory.getThread("thread");
await memory.putDocument("handbook", "a.md", new Blob(["Hello"]), { metadata: { team: "billing" } });
await memory.listDocuments("handbook", { prefix: "a", where: { team: { in: ["billing"] } } });
const shared = { dataset: "ana", sharedDatasets: ["handbook"], where: { team: "billing" }, passageLimit: 3 };
await memory.context({ ...shared, thread: "chat" });
memoryMiddleware({ memory, dataset: "ana", sharedDatasets: ["handbook"], where: { team: "billing" } });
memoryTool({ memory, dataset: "ana", sharedDatasets: ["handbook"], maxTokens: 500 });

// @ts-expect-error: misspelt
await memory.recall({ dataset: "ana", maxToken: 500 });
// @ts-expect-error: mistyped
await memory.recall({ dataset: "ana", maxTokens: "500" });
// @ts-expect-error: no such value
await memory.recall({ dataset: "ana", include: ["note"] });
// @ts-expect-error: misspelt within an option
await memory.recall({ dataset: "ana", scopes: [{ scopeID: "shop" }] });
// @ts-expect-error: misspelt in a query
await memory.listFacts("ana", { includeInvalid: true });
// @ts-expect-error: mistyped in a query
await memory.listMessages("thread", { order: "newest" });
// @ts-expect-error: it has no options
await memory.getThread("thread", { limit: 1 });
// @ts-expect-error: it has none but the messages
await memory.addMessages("thread", [], { limit: 1 });
// @ts-expect-error: the filter is `where`
memoryMiddleware({ memory, dataset: "ana", metadata: { team: "billing" } });
// @ts-expect-error: a filter is an object, in a query too
await memory.listNotes("ana", { where: '{"team": "billing"}' });
// @ts-expect-error: a string could be a path or the text
await memory.putDocument("handbook", "a.md", "a.md");
