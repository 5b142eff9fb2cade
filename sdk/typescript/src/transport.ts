import { ApiError, AuthError, NetworkError } from "./errors.js";
import type { operations, paths } from "./schema.js";
import { type OnWarning, warnOnce } from "./warnings.js";

type Json<T> = T extends { content: { "application/json": infer Value } } ? Value : never;
type Responses<Name extends keyof operations> = operations[Name]["responses"];
type Method = "get" | "post" | "put" | "patch" | "delete";

export type Body<Name extends keyof operations> = Json<NonNullable<operations[Name]["requestBody"]>>;
/** In a query `where` and `metadata` are JSON text, which the client writes. */
type WithObjects<T> = { [Key in keyof T]: Key extends "where" | "metadata" ? Record<string, unknown> | null : T[Key] };
export type Query<Name extends keyof operations> = WithObjects<NonNullable<operations[Name]["parameters"]["query"]>>;
export type Reply<Name extends keyof operations> = Json<Responses<Name>[keyof Responses<Name> & (200 | 201 | 202)]>;
type OrEmpty<T> = [T] extends [never] ? {} : T;
/** `{}` would take any option, so where there are none, all are refused. */
type OrNone<T> = [keyof T] extends [never] ? Record<string, never> : T;
/** What an operation takes, in its body or its query. */
export type Given<Name extends keyof operations> = OrEmpty<Body<Name> | Query<Name>>;
/** The options of an operation, less those that its method takes as arguments. */
export type Fields<Name extends keyof operations, Taken extends string = never> = OrNone<Omit<Given<Name>, Taken>>;
type ReplyOf<Operation> = Operation extends { responses: infer All } ? Json<All[keyof All & (200 | 201 | 202)]> : never;

export interface Options {
  /** Falls back on MEMSHELF_API_KEY, then MEMORY_SODA_API_KEY. */
  apiKey?: string;
  /** Falls back on MEMSHELF_BASE_URL, then MEMORY_SODA_BASE_URL. */
  baseUrl?: string;
  /** In milliseconds, for each attempt. */
  timeout?: number;
  maxRetries?: number;
  fetch?: typeof fetch;
  /** Told of each of a reply's `warnings`. By default each text is logged once. */
  onWarning?: OnWarning;
}

function setting(name: string): string | undefined {
  const environment = globalThis.process?.env ?? {};
  return environment[`MEMSHELF_${name}`] || environment[`MEMORY_SODA_${name}`];
}

export class Transport {
  readonly #options: Required<Options>;

  constructor(options: Options = {}) {
    this.#options = {
      apiKey: options.apiKey ?? setting("API_KEY") ?? "",
      baseUrl: (options.baseUrl ?? setting("BASE_URL") ?? "http://localhost:3004").replace(/\/+$/, ""),
      timeout: options.timeout ?? 60_000,
      maxRetries: options.maxRetries ?? 2,
      fetch: options.fetch ?? ((...request) => fetch(...request)),
      onWarning: options.onWarning ?? warnOnce,
    };
  }

  /** A client like this one, but for these options. */
  withOptions(options: Options): this {
    return new (this.constructor as new (options: Options) => this)({ ...this.#options, ...options });
  }

  /** Passes on the reply's warnings. An older server sends none. */
  protected async warned<Warned>(reply: Promise<Warned>): Promise<Warned> {
    const body = (await reply) as { warnings?: string[] } | null;
    for (const warning of body?.warnings ?? []) await this.#options.onWarning(warning);
    return reply;
  }

  /** `path` is as in the OpenAPI document, and `ids` fill it in, in order. */
  protected async send<Verb extends Method, Path extends keyof paths>(
    method: Verb,
    path: Path,
    ids: string[] = [],
    fields: object = {},
    upload?: Blob | string,
    { contentType = "application/json", extraMs = 0 } = {},
  ): Promise<ReplyOf<paths[Path][Verb]>> {
    const { apiKey, baseUrl, timeout } = this.#options;
    fields ??= {};
    const remaining = [...ids];
    const url = new URL(baseUrl + path.replace(/{\w+}/g, () => encodeURIComponent(remaining.shift()!)));
    const inQuery = method === "get" || method === "delete" || upload !== undefined;
    for (const [name, value] of inQuery ? Object.entries(fields) : []) {
      if (value != null) url.searchParams.set(name, asParameter(value));
    }
    const request = {
      method: method.toUpperCase(),
      body: inQuery ? upload : JSON.stringify(fields),
      headers: {
        authorization: `Bearer ${apiKey}`,
        "content-type": contentType,
        // One key for every attempt, so a retry cannot store anything twice.
        "idempotency-key": crypto.randomUUID(),
      },
    };
    const timeoutMs = timeout + extraMs + ((fields as { timeoutMs?: number }).timeoutMs ?? 0);
    const reply = this.#retried(url, request, timeoutMs) as Promise<ReplyOf<paths[Path][Verb]>>;
    // A list names the filters that it ignored.
    return method === "get" ? this.warned(reply) : reply;
  }

  async #retried(url: URL, request: RequestInit, timeoutMs: number): Promise<unknown> {
    const { baseUrl, maxRetries, fetch } = this.#options;
    for (let attempt = 0; ; attempt++) {
      let seconds = 0.25 * 2 ** attempt * (1 + Math.random() / 2);
      try {
        const response = await fetch(url, { ...request, signal: AbortSignal.timeout(timeoutMs) });
        const body = parse(await response.text());
        if (response.ok) return body;
        seconds = Number(response.headers.get("retry-after") ?? NaN) || seconds;
        throw new ([401, 403].includes(response.status) ? AuthError : ApiError)(response.status, body);
      } catch (cause) {
        const error = cause instanceof ApiError ? cause : new NetworkError(`Cannot reach ${baseUrl}`, { cause });
        const isFinal = error instanceof ApiError && error.status < 500 && error.status !== 429;
        if (isFinal || attempt >= maxRetries) throw error;
      }
      await new Promise((resolve) => setTimeout(resolve, seconds * 1000));
    }
  }
}

function asParameter(value: unknown): string {
  if (value instanceof Date) return value.toISOString();
  return typeof value === "object" ? JSON.stringify(value) : String(value);
}

function parse(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}

/** Await it for the first page, or use `for await` to go through every item of every page. */
export type Listing<Page, Item> = Promise<Page> & AsyncIterable<Item>;

export function listing<Page, Item>(
  fetchPage: (position: object) => Promise<Page>,
  itemsOf: (page: Page) => Item[],
  following: (page: Page) => object | null = nextCursor,
): Listing<Page, Item> {
  const first = fetchPage({});
  return Object.assign(first, {
    async *[Symbol.asyncIterator]() {
      for (let page = await first; ; ) {
        yield* itemsOf(page);
        const position = following(page);
        if (!position) return;
        page = await fetchPage(position);
      }
    },
  });
}

function nextCursor(page: unknown): object | null {
  const cursor = (page as { nextCursor?: string | null }).nextCursor;
  return cursor ? { cursor } : null;
}
