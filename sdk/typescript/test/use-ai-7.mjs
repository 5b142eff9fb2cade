// With `node --import`, makes `ai` and its providers those of AI SDK 7, which are installed under other names.
import { register } from "node:module";
import { isMainThread } from "node:worker_threads";

if (isMainThread) register(import.meta.url);

export function resolve(name, context, next) {
  const isOurs = !context.parentURL?.includes("/node_modules/");
  return next(isOurs ? name.replace(/^ai$/, "ai-7").replace(/^@ai-sdk\//, "ai-7-") : name, context);
}
