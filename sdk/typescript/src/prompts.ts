/** Puts recalled memory into a prompt, so that the provider's prompt cache stays valid. */

export interface TurnContextOptions {
  /** The library whose form the messages have. "openai" by default. */
  format?: "openai" | "responses" | "anthropic" | "gemini" | "vercel";
  /** End the cached part before the block, for Claude or for GPT-5.6 and later. */
  breakpoints?: "openai" | "anthropic";
}

type Format = NonNullable<TurnContextOptions["format"]>;
type Json = Record<string, any>;

const MARKERS = {
  openai: { field: "prompt_cache_breakpoint", option: "promptCacheBreakpoint", value: { mode: "explicit" } },
  anthropic: { field: "cache_control", option: "cacheControl", value: { type: "ephemeral" } },
};

/**
 * A copy of the messages, with `turnContext` at the end of the user's last one.
 *
 * Claude's thinking from earlier turns is left out, since Claude refuses it once the block that it followed is gone.
 * Within a turn, pass the same block for each call of the model.
 */
export function withTurnContext<Message extends object>(
  messages: readonly Message[],
  turnContext: string,
  { format = "openai", breakpoints }: TurnContextOptions = {},
): Message[] {
  const field = format === "gemini" ? "parts" : "content";
  const asked = lastQuestion(messages);
  const prompt = messages.map((message: Json, place) => {
    // OpenAI looks up only the breakpoints that a request has. Anthropic allows only four.
    if (!breakpoints || !(breakpoints === "openai" ? isQuestion(message) : place === asked)) return message;
    const parts = partsOf(message, format);
    const last = parts.slice(-1).map((part) => marked(part, format, breakpoints));
    return { ...message, [field]: [...parts.slice(0, -1), ...last] };
  });
  const end = asked < 0 ? prompt.length : asked + 1;
  const block = turnContext ? [textPart(turnContext, format)] : [];
  // A message's own options may set a breakpoint at its end, which has to stay before the block.
  if (block.length && (asked < 0 || prompt[asked].providerOptions)) prompt.splice(end, 0, { role: "user", [field]: block });
  else if (block.length) prompt[asked] = { ...prompt[asked], [field]: [...partsOf(prompt[asked], format), ...block] };
  return withoutThinking(prompt, asked) as Message[];
}

/** The place of the user's last message, or -1. */
export function lastQuestion(messages: readonly object[]): number {
  return messages.map(isQuestion).lastIndexOf(true);
}

/** Leaves Claude's thinking out of the messages before `end`. */
export function withoutThinking<Message extends Json>(messages: readonly Message[], end: number): Message[] {
  return messages.flatMap((message, place) => {
    if (place >= end || !Array.isArray(message.content) || !message.content.some(isThinking)) return [message];
    const content = message.content.filter((part: Json) => !isThinking(part));
    return content.length ? [{ ...message, content }] : [];
  });
}

function isThinking({ type, providerOptions = {} }: Json): boolean {
  if (type !== "reasoning") return type === "thinking" || type === "redacted_thinking";
  return Object.values<Json | undefined>(providerOptions).some((own) => own?.signature || own?.redactedData);
}

/** Anthropic and Gemini send a tool's results under the user's role too. */
function isQuestion({ role, content, parts }: Json): boolean {
  const all: Json[] = [content ?? parts ?? []].flat();
  return role === "user" && !all.some((part) => part.type === "tool_result" || part.functionResponse);
}

function marked(part: Json, format: Format, provider: keyof typeof MARKERS): Json {
  const { field, option, value } = MARKERS[provider];
  if (format !== "vercel") return { [field]: value, ...part };
  const own = { [option]: value, ...part.providerOptions?.[provider] };
  return { ...part, providerOptions: { ...part.providerOptions, [provider]: own } };
}

function partsOf({ content, parts }: Json, format: Format): Json[] {
  return [content || parts || []].flat().map((part) => (typeof part === "string" ? textPart(part, format) : part));
}

function textPart(text: string, format: Format): Json {
  return format === "gemini" ? { text } : { type: format === "responses" ? "input_text" : "text", text };
}
