// Mem0's plugin with its default settings. OpenClaw itself is stood in for by `load`.
import assert from "node:assert/strict";
import { register } from "node:module";

const moduleOf = (code) => `data:text/javascript,${encodeURIComponent(code)}`;
const sdk = moduleOf("export const definePluginEntry = (entry) => entry");
register(
  moduleOf(`export const resolve = (name, context, next) =>
    next(name.startsWith("openclaw/") ? ${JSON.stringify(sdk)} : name, context)`),
);
const { default: plugin } = await import("@mem0/openclaw-mem0");

function load(settings) {
  const host = { hooks: {}, tools: {}, log: () => {} };
  const { MEM0_API_KEY: apiKey, MEM0_HOST: baseUrl } = process.env;
  plugin.register({
    pluginConfig: { apiKey, baseUrl, userId: "ana", ...settings },
    logger: { info: (line) => host.log(line), warn: assert.fail },
    on: (name, hook) => (host.hooks[name] = hook),
    registerTool: (tool) => (host.tools[tool.name] = tool),
    registerCli() {},
    registerService() {},
  });
  return host;
}

const host = load({});
const session = { sessionKey: "agent:main:main" };
const messages = [];
for (const content of [
  "I am allergic to peanuts, so please keep that in mind for any recipe",
  "My sister Maya is visiting from Lisbon next month",
]) {
  messages.push({ role: "user", content }, { role: "assistant", content: "I will remember that" });
  await new Promise((resolve) => {
    host.log = (line) => line.includes("auto-captured") && resolve();
    host.hooks.agent_end({ success: true, messages }, session);
  });
}
const recalled = await host.hooks.before_prompt_build({ prompt: "What must I not eat?" }, session);
assert.match(recalled.prependContext, /allergic to peanuts/);

const { tools } = load({ skills: {} });
const facts = ["Ana keeps two hives of bees", "Ana sells the honey at a market"];
assert.equal((await tools.memory_add.execute("1", { facts })).details.results.length, 2);
assert.equal((await tools.memory_list.execute("2", {})).details.count, 6);
