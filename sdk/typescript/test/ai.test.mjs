// Needs a server and the stand-in model: tests/sdk/test_sdks.py starts both.
import assert from "node:assert/strict";
import { test } from "node:test";

import { createAnthropic } from "@ai-sdk/anthropic";
import { createOpenAI } from "@ai-sdk/openai";
import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import * as ai from "ai";
import { Memshelf, withTurnContext } from "memshelf-client";
import { memoryMiddleware, memoryTool, toMemoryMessages } from "memshelf-client/ai";

const REPLY = "A reply from the model.";
const memory = new Memshelf();
const sent = [];
const provider = {
  baseURL: process.env.OPENAI_BASE_URL,
  apiKey: "none",
  fetch(url, request) {
    sent.push(JSON.parse(request.body));
    return fetch(url, request);
  },
};
const bare = createOpenAICompatible({ name: "chat", ...provider })("m");
const claude = createAnthropic(provider)("claude-opus-5-5");
const look = ai.tool({ inputSchema: ai.jsonSchema({ type: "object" }), execute: async () => "Rain. ".repeat(4000) });
const withTools = { tools: { look }, stopWhen: ai.stepCountIs(3) };
const user = (content) => ({ role: "user", content });

/** All that a call added to the conversation. In AI SDK 7, `response` has only its last step. */
const added = async (result) => (await result.responseMessages) ?? (await result.response).messages;

const ways = {
  async generate(options) {
    const result = await ai.generateText(options);
    return { text: result.text, added: await added(result) };
  },
  async stream(options) {
    const result = ai.streamText(options);
    let text = "";
    for await (const delta of result.textStream) text += delta;
    return { text, added: await added(result) };
  },
};

async function beekeeper() {
  const dataset = crypto.randomUUID();
  await memory.addFact(dataset, { subject: "user", predicate: "keeps", object: "bees" });
  return dataset;
}

function wrapped(options, model = bare) {
  const errors = [];
  const onError = (stage) => errors.push(stage);
  const middleware = memoryMiddleware({ memory, recallTimeoutMs: 60_000, onError, ...options });
  return { model: ai.wrapLanguageModel({ model, middleware }), settled: middleware.settled, errors };
}

async function stored(dataset) {
  return (await memory.exportDataset(dataset)).threads.flatMap(({ messages }) => messages);
}

for (const [name, call] of Object.entries(ways)) {
  test(`${name}: a whole history with tools is recalled for, and stored once`, async () => {
    const dataset = await beekeeper();
    const { model, settled, errors } = wrapped({ dataset, threadId: async () => "chat" });
    const question = `${"Some filler. ".repeat(300)}Any tips for my bees?`;
    const messages = [];
    for (const turn of [1, 2]) {
      messages.push(user(question));
      const { text, added } = await call({ model, system: `Turn ${turn}.`, messages, ...withTools });
      assert.equal(text, REPLY);
      messages.push(...added);
    }
    await settled();
    const [system, ...rest] = sent.at(-1).messages;
    assert.equal(system.content, "Turn 2.");
    const told = rest.map((message) => JSON.stringify(message).includes("user keeps bees"));
    assert.deepEqual(told, [false, false, false, false, false, true, false, false, false]);
    const rows = await stored(dataset);
    const turn = [`user ${question.length}`, "assistant 0", "tool 48001", `assistant ${REPLY.length}`];
    assert.deepEqual(rows.map(({ role, content }) => `${role} ${content.length}`), [...turn, ...turn]);
    assert.deepEqual(errors, []);
  });

  test(`${name}: Claude's cache and thinking last, though each recall finds something else`, async () => {
    const dataset = await beekeeper();
    await memory.addFact(dataset, { subject: "user", predicate: "lives in", object: "Oslo" });
    let hives = 0;
    const addHive = () => memory.addFact(dataset, { subject: "user", predicate: "owns", object: `bee hive ${++hives}` });
    const look = ai.tool({ inputSchema: ai.jsonSchema({ type: "object" }), execute: () => addHive().then(() => "Done") });
    const options = { ...withTools, tools: { look }, providerOptions: { anthropic: { cacheControl: { type: "ephemeral" } } } };
    const { model, settled } = wrapped({ dataset, threadId: "chat" }, claude);
    const messages = [];
    sent.length = 0;
    for (const question of ["How are my bees?", "Which hive is best?", "Will my bees swarm?"]) {
      messages.push(user(question));
      const { text, added } = await call({ model, system: "Be kind.", messages, ...options });
      assert.equal(text, REPLY);
      messages.push(...added);
      await settled();
    }
    const blocks = sent.map(({ system, messages }) => [...system, ...messages.flatMap(({ content }) => content)]);
    const unmarked = (parts) => parts.map(({ cache_control, ...part }) => part);
    assert.match(blocks[0][0].text, /^Be kind\.\n\n.*lives in oslo/is);
    for (const [step, earlier] of blocks.slice(0, -1).entries()) {
      const marker = earlier.findIndex((part) => part.cache_control);
      assert.match(earlier[marker + 1].text, /^Facts known/);
      assert.ok(!earlier[marker + 1].text.includes(earlier[marker].text));
      const cached = earlier.slice(0, step % 2 ? marker + 1 : undefined);
      assert.deepEqual(unmarked(blocks[step + 1].slice(0, cached.length)), unmarked(cached));
    }
    assert.equal(blocks.at(-1).filter(({ type }) => type === "thinking").length, 1);
    assert.doesNotMatch(JSON.stringify(await stored(dataset)), /Facts known|lives in/);
  });

  test(`${name}: a turn that waited for approval goes on in another process`, async () => {
    const dataset = await beekeeper();
    const chat = { dataset, thread: "own" };
    const options = { ...withTools, tools: { look: { ...look, execute: async () => "Rain", needsApproval: true } } };
    const fresh = () => wrapped({ dataset }, claude).model;
    const question = user("How are my bees?");
    const { added } = await call({ model: fresh(), messages: [question], ...options });
    const requests = added[0].content.filter(({ type }) => type === "tool-approval-request");
    const content = requests.map(({ approvalId }) => ({ type: "tool-approval-response", approvalId, approved: true }));
    const messages = [question, ...added, { role: "tool", content }];
    await memory.addFact(dataset, { subject: "user", predicate: "sells", object: "honey of bees" });
    assert.equal((await call({ model: fresh(), messages, ...options })).text, REPLY);

    await memory.record({ ...chat, messages });
    const turn = await memory.context({ ...chat, query: "bees", format: "vercel" });
    const prompt = withTurnContext(turn.messages, turn.turnContext, { format: "vercel" });
    assert.equal((await call({ model: claude, messages: prompt, ...options })).text, REPLY);
  });

  test(`${name}: an outage is reported and fails nothing`, async () => {
    const down = new Memshelf({ maxRetries: 0, fetch: () => Promise.reject(new Error("down")) });
    const lost = () => Promise.reject(new Error("no thread"));
    for (const broken of [{ memory: down, threadId: "chat" }, { threadId: lost }]) {
      const { model, settled, errors } = wrapped({ dataset: "ana", ...broken });
      assert.equal((await call({ model, prompt: "Hello" })).text, REPLY);
      await settled();
      assert.deepEqual(errors, ["recall", "write"]);
    }
    const silent = new Memshelf({ fetch: () => new Promise(() => {}) });
    const { model, errors } = wrapped({ memory: silent, dataset: "ana", threadId: "chat", recallTimeoutMs: 20 });
    assert.equal((await call({ model, prompt: "Hello" })).text, REPLY);
    assert.deepEqual(errors, ["recall"]);
  });
}

test("only the OpenAI models that take a breakpoint get one, before the block", async () => {
  const dataset = await beekeeper();
  for (const [name, options, marker] of [["gpt-6.1-sol", {}, { mode: "explicit" }], ["gpt-6.1-sol", { breakpoints: false }], ["gpt-5.4", {}]]) {
    await ai.generateText({ model: wrapped({ dataset, ...options }, createOpenAI(provider).chat(name)).model, prompt: "bees" });
    assert.deepEqual(sent.at(-1).messages[0].content.map((part) => part.prompt_cache_breakpoint), [marker, undefined]);
  }
});

test("withTurnContext writes each library's parts, and keeps a message's own breakpoint before the block", () => {
  const text = (text, more) => ({ type: "text", text, ...more });
  const own = { ...user("Q"), providerOptions: { anthropic: { cacheControl: { type: "ephemeral" } } } };
  const result = user([{ type: "tool_result", tool_use_id: "1" }]);
  for (const [messages, options, expected] of [
    [[user("Q")], { format: "responses" }, [user([text("Q", { type: "input_text" }), text("B", { type: "input_text" })])]],
    [[{ role: "user", parts: [{ text: "Q" }] }], { format: "gemini" }, [{ role: "user", parts: [{ text: "Q" }, { text: "B" }] }]],
    [[user("Q"), result], { format: "anthropic", breakpoints: "anthropic" }, [user([text("Q", { cache_control: { type: "ephemeral" } }), text("B")]), result]],
    [[own], { format: "vercel" }, [own, user([text("B")])]],
  ]) {
    assert.deepEqual(withTurnContext(messages, "B", options), expected);
  }
  assert.deepEqual(withTurnContext([user("Q")], ""), [user("Q")]);
});

test("recall and write can each be turned off, and our own id names a thread", async () => {
  const dataset = await beekeeper();
  const { threadId } = await memory.createThread({ dataset });
  for (const [options, recalls, rows] of [[{}, true, 0], [{ threadId, write: false }, true, 0], [{ threadId, recall: false }, false, 2]]) {
    const { model, settled } = wrapped({ dataset, ...options });
    await ai.generateText({ model, prompt: "My bees have swarmed" });
    await settled();
    assert.equal(JSON.stringify(sent.at(-1)).includes("user keeps bees"), recalls);
    assert.equal((await memory.listMessages(threadId)).total, rows);
  }
  await memory.flush(dataset);
  await ai.generateText({ model: wrapped({ dataset, includeEpisodes: true, limit: 1 }).model, prompt: "bees" });
  assert.match(sent.at(-1).messages.at(-1).content[1].text, /Summaries of earlier conversations.*\n- .*swarmed/);
  assert.throws(() => memoryMiddleware({ memory, dataset, write: true }), /threadId/);
});

test("a stream that is cancelled records the question alone", async () => {
  const dataset = crypto.randomUUID();
  const { model, settled } = wrapped({ dataset, threadId: "chat" });
  await (await model.doStream({ prompt: [user([{ type: "text", text: "Hello" }])] })).stream.cancel();
  await settled();
  assert.deepEqual((await stored(dataset)).map(({ content }) => content), ["Hello"]);
});

test("the tool gives the model the block, or says that it cannot", async () => {
  const errors = [];
  const down = new Memshelf({ fetch: () => Promise.reject(new Error("down")) });
  for (const [client, expected] of [[memory, /user keeps bees/], [down, /cannot be reached/]]) {
    const options = { memory: client, dataset: await beekeeper(), onError: (stage) => errors.push(stage) };
    const tools = { recall: memoryTool({ ...options, description: "Ask me", limit: 3 }) };
    assert.equal((await ways.stream({ model: bare, prompt: "Hello", ...withTools, tools })).text, REPLY);
    assert.match(sent.at(-1).messages.at(-1).content, expected);
    assert.equal(sent.at(-1).tools[0].function.description, "Ask me");
  }
  assert.deepEqual(errors, ["recall", "recall"]);
});

test("model messages and UI messages come back as either, and as OpenAI's", async () => {
  const image = { type: "file", mediaType: "image/png" };
  const text = { type: "text", text: "Hello" };
  const question = user([text, { ...image, data: new Uint8Array([1, 2, 3]) }]);
  const result = ai.streamText({ model: bare, messages: [question], ...withTools });
  let reply;
  const stream = result.toUIMessageStream({ generateMessageId: () => "2" });
  for await (reply of ai.readUIMessageStream({ stream }));
  const ui = [{ id: "1", role: "user", parts: [text, { ...image, url: "data:image/png;base64,AQID" }] }, reply];
  const model = [question, ...(await added(result))];

  for (const [format, messages] of [["vercel", model], ["vercel-ui", ui]]) {
    const chat = { dataset: crypto.randomUUID(), thread: "chat" };
    const { threadId } = await memory.createThread({ dataset: chat.dataset, key: chat.thread });
    await memory.addMessages(threadId, toMemoryMessages(messages));
    assert.equal((await memory.record({ ...chat, messages })).known, messages.length);
    assert.ok((await memory.getWindow(chat)).tokenCount > 12_000);
    const back = async (format) => (await memory.context({ ...chat, format })).messages;
    assert.deepEqual((await back(format))[1], JSON.parse(JSON.stringify(messages[1])));
    const asUi = await ai.validateUIMessages({ messages: await back("vercel-ui") });
    for (const prompt of [await back("vercel"), await ai.convertToModelMessages(asUi)]) {
      await ai.generateText({ model: bare, messages: [...prompt, user("More")] });
      const roles = sent.at(-1).messages.map(({ role }) => role);
      assert.deepEqual(roles, ["user", "assistant", "tool", "tool", "assistant", "user"]);
      assert.match(JSON.stringify(sent.at(-1)), /data:image\/png;base64,AQID/);
    }
    assert.deepEqual((await back("openai")).map(({ role }) => role), ["user", "assistant", "tool", "tool", "assistant"]);
  }
});

test("toMemoryMessages gives plain text where it can, and leaves out what is empty", () => {
  const messages = [user([{ type: "text", text: "Hi" }]), user(""), { role: "data", content: "x" }];
  assert.deepEqual(toMemoryMessages(messages), [user("Hi")]);
});

test("a history past the limits of one request is recorded", async () => {
  const chat = { dataset: crypto.randomUUID(), thread: "chat" };
  const photo = { type: "image", image: new Uint8Array(2 ** 20) };
  const long = (n) => ({ role: "assistant", content: [{ type: "reasoning", text: `${n} `.repeat(200_000) }] });
  const messages = [user([{ type: "text", text: "Look" }, photo]), long(1), long(2), long(3), user("Well?")];
  assert.equal((await memory.record({ ...chat, messages })).stored.length, 5);
  assert.equal((await memory.record({ ...chat, messages })).known, 5);
  assert.deepEqual((await stored(chat.dataset))[0].content, "Look");
});

test("the middleware and the tool pass on recall's options, and its warnings", async () => {
  const handbook = crypto.randomUUID();
  await memory.putDocument(handbook, "new.md", new Blob(["A refund takes 14 days."]), { metadata: { live: true } });
  await memory.putDocument(handbook, "old.md", new Blob(["A refund takes 30 days."]));
  const heard = [];
  const options = {
    memory: memory.withOptions({ onWarning: (warning) => heard.push(warning) }),
    dataset: crypto.randomUUID(),
    sharedDatasets: [handbook],
    where: { live: true },
    maxToken: 500,
  };
  const blocks = [await memoryTool(options).execute({ query: "refund" })];
  for (const threadId of [undefined, "chat"]) {
    const { model, settled } = wrapped({ ...options, threadId });
    await ai.generateText({ model, prompt: "refund" });
    await settled();
    blocks.push(sent.at(-1).messages[0].content[1].text);
  }
  for (const block of blocks) assert.deepEqual([/14 days/.test(block), /30 days/.test(block)], [true, false]);
  assert.deepEqual(heard.map((warning) => /"maxToken".*"maxTokens"/.test(warning)), [true, true, true]);
});
