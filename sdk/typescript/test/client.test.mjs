// Needs a server: tests/sdk/test_sdks.py starts one and sets MEMSHELF_BASE_URL and the key.
import assert from "node:assert/strict";
import { openAsBlob } from "node:fs";
import { test } from "node:test";

import { ApiError, AuthError, MemorySoda, NetworkError } from "memshelf-client";

const memory = new MemorySoda();

test("a conversation becomes memory", async () => {
  const dataset = "org/ana";
  const { threadId } = await memory.createThread({ dataset });
  await memory.addMessage(threadId, { role: "user", content: "I live in Porto" });
  assert.equal((await memory.endThread(threadId)).episodeQueued, true);
  await memory.flush(dataset);
  const { prepared, recalled } = await memory.prepareAndRecall(threadId, { query: "Where do I live?" });
  assert.equal(prepared.messageCount, 1);
  assert.match(recalled.context, /user lives in Porto/);
  const { facts } = await memory.listFacts(dataset, { entity: "Porto" });
  assert.equal((await memory.deleteFact(dataset, facts[0].factId)).deleted, true);
  const copy = await memory.importDataset("copy", await memory.exportDataset(dataset));
  assert.equal(copy.imported.messages, 1);
  assert.equal((await memory.forgetDataset(dataset)).deleted.threads, 1);
});

test("prepareAndRecall continues the thread, unless the caller says otherwise", async () => {
  let sent;
  const watched = new MemorySoda({
    fetch(url, request) {
      sent = JSON.parse(request.body);
      return fetch(url, request);
    },
  });
  const dataset = "continuing";
  const { threadId } = await memory.createThread({ dataset });
  const other = (await memory.createThread({ dataset })).threadId;
  const say = (...contents) => memory.addMessages(threadId, contents.map((content) => ({ role: "user", content })));
  async function continued(options) {
    const { recalled } = await watched.prepareAndRecall(threadId, { query: "hive", ...options });
    assert.deepEqual(recalled.degraded, []);
    return [sent.threadId, sent.threadWindow];
  }

  assert.deepEqual(await continued(), [threadId, 0]);
  await say("hive one", "hive two", "hive three");
  assert.deepEqual(await continued(), [threadId, 3]);
  assert.deepEqual(await continued({ dataset, threadId }), [threadId, 3]);
  assert.deepEqual(await continued({ threadId: undefined, threadWindow: undefined }), [threadId, 3]);
  assert.deepEqual(await continued({ messageLimit: 2 }), [threadId, 2]);
  assert.deepEqual(await continued({ threadWindow: 0 }), [threadId, 0]);
  assert.deepEqual(await continued({ threadId: other }), [other, undefined]);
  assert.deepEqual(await continued({ threadId: null }), [null, undefined]);
  assert.deepEqual(await continued({ dataset: "another" }), [undefined, undefined]);

  const { toSequence } = await memory.compact(threadId);
  await say("hive four");
  assert.equal((await memory.prepare(threadId)).compacted, true);
  assert.deepEqual(await continued(), [threadId, 4 - toSequence]);
});

test("lists page by themselves", async () => {
  const { threadId } = await memory.createThread({ dataset: "paging" });
  await memory.addMessages(threadId, [..."abcde"].map((content) => ({ role: "user", content })));
  for (const [order, expected] of [["asc", "abcde"], ["desc", "edcba"]]) {
    let seen = "";
    for await (const message of memory.listMessages(threadId, { limit: 2, order })) seen += message.content;
    assert.equal(seen, expected);
  }
});

test("records are put, read, listed and erased", async () => {
  await memory.putRecords("shop", [{ type: "a/b", id: "1", data: { n: 1 }, validAt: "2020-01-01" }]);
  assert.equal((await memory.putRecord("shop", "a/b", "1", { data: { n: 2 } })).current, true);
  assert.deepEqual((await memory.getRecord("shop", "a/b", "1", { validAt: "2020-01-02" })).record.data, { n: 1 });
  assert.equal((await memory.listRecords("shop", { where: { n: 2 } })).records.length, 1);
  const seen = [];
  for await (const { data } of memory.listRecordVersions("shop", "a/b", "1", { limit: 1 })) seen.push(data.n);
  assert.deepEqual(seen, [2, 1]);
  assert.equal((await memory.deleteRecord("shop", "a/b", "1")).deleted, true);
});

test("a retry after a lost reply stores one message", async () => {
  const { threadId } = await memory.createThread();
  let calls = 0;
  const lossy = new MemorySoda({
    async fetch(...request) {
      const response = await fetch(...request);
      if (++calls === 1) throw new TypeError("connection reset");
      return response;
    },
  });
  await lossy.addMessage(threadId, { role: "user", content: "once" });
  assert.deepEqual([calls, (await memory.listMessages(threadId)).total], [2, 1]);
});

test("errors", async () => {
  await assert.rejects(new MemorySoda({ apiKey: "ms_wrong" }).recall({ dataset: "a" }), AuthError);
  await assert.rejects(memory.recall({ dataset: "" }), (error) => {
    assert.ok(error instanceof ApiError);
    assert.deepEqual([error.status, error.message], [400, "Invalid request body"]);
    return true;
  });
  const down = new MemorySoda({ maxRetries: 0, fetch: () => Promise.reject(new TypeError("refused")) });
  await assert.rejects(down.health(), NetworkError);
});

test("documents are put from a path, a Blob or bytes, and listed, read and deleted", async () => {
  const [dataset, name] = ["a/b", "policies/100% sûr?.md"];
  const text = "# Refunds\n\n## Pro\n\nIt takes 14 days.\n\n## Free\n\nNothing is paid.";
  const saved = await memory.putDocument(dataset, name, Buffer.from(text), { metadata: { team: "billing" } });
  assert.deepEqual([saved.created, saved.document.name], [true, name]);
  for (const file of [new Blob([text]), new TextEncoder().encode(text).buffer]) {
    assert.deepEqual((await memory.putDocument(dataset, name, file)).document, saved.document);
  }
  await assert.rejects(memory.putDocument(dataset, name, "./policy.md"), TypeError);
  await assert.rejects(memory.putDocument(dataset, name, new Blob([])), (e) => e.body.code === "document_empty");
  await assert.rejects(memory.putDocument(dataset, name, new Uint8Array(60 * 2 ** 20)), /larger than 50 MB/);
  const page = await memory.putDocument(dataset, "page", new Blob(["<b>Hi</b>"], { type: "text/html" }));
  const ignored = await memory.putDocument(dataset, "ignored", await openAsBlob(".gitignore"));
  assert.deepEqual([page.document.format, ignored.document.format], ["html", "text"]);
  const { documents } = await memory.listDocuments(dataset, { where: { team: { in: ["billing"] } } });
  assert.deepEqual(documents.map((each) => each.name), [name]);
  const headings = [];
  for await (const passage of memory.getDocument(dataset, name, { limit: 1 })) headings.push(passage.headings[1]);
  assert.deepEqual(headings, ["Pro", "Free"]);
  assert.equal((await memory.deleteDocument(dataset, name)).deleted, true);
});

test("a warning stays in the reply, and is logged once or given to a handler each time", async (context) => {
  const logged = context.mock.method(console, "warn", () => {});
  const { threadId, dataset } = await memory.createThread();
  const options = { dataset, query: "refund", metadata: { team: "billing" } };
  const heard = [];
  for (const client of [memory, memory.withOptions({ onWarning: (warning) => heard.push(warning) })]) {
    const replies = [
      await client.recall(options),
      (await client.prepareAndRecall(threadId, options)).recalled,
      (await client.context({ ...options, thread: "chat" })).recalled,
    ];
    for (const { warnings } of replies) assert.match(warnings.join(), /"metadata".*"where"/);
  }
  assert.equal(heard.length, 3);
  assert.deepEqual(logged.mock.calls.map((call) => call.arguments), [[`Memshelf: ${heard[0]}`]]);
});

test("a list warns of a filter that it ignored", async () => {
  const heard = [];
  const { dataset } = await memory.createThread();
  await memory.withOptions({ onWarning: (warning) => heard.push(warning) }).listThreads({ dataset, userId: "ana" });
  assert.match(heard.join(), /userId/);
});
