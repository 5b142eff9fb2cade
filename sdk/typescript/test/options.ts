// Never run: tests/sdk/test_types.py compiles it. An error that is expected and missing fails too.
import { type Fields, Memshelf } from "memshelf-client";

const memory = new Memshelf();
const options: Fields<"recall", "dataset"> = { maxTokens: 500, include: ["notes"] };

await memory.recall({ dataset: "ana", scopes: [{ scope: "project", scopeId: "shop" }], ...options });
await memory.listFacts("ana", { includeInvalidated: true, entity: "Oslo" });
await memory.listMessages("thread", { order: "desc" });
await memory.importDataset("ana", {}, { dateOrder: "dmy" });
await memory.addMessages("thread", [{ role: "user", content: "Hello" }]);
await memory.getThread("thread");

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
