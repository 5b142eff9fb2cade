/** Memory for Vercel's AI SDK. It needs the package `ai`. */
export { type MessageLike, toMemoryMessages } from "./messages.js";
export { type MemoryMiddleware, type MemoryMiddlewareOptions, memoryMiddleware } from "./middleware.js";
export type { OnError } from "./reporting.js";
export { type MemoryToolOptions, memoryTool } from "./tool.js";
