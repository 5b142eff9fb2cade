import { keepPreviousData, QueryClient, useQuery } from "@tanstack/react-query";
import createClient, { type Middleware } from "openapi-fetch";
import type { components, paths } from "./schema";

export type Schemas = components["schemas"];
export type Client = ReturnType<typeof createClient<paths>>;

export const LOGIN = ["login"];
/** Begins the key of a read that is logged or may cost money, and so is not repeated unasked. */
export const ON_DEMAND = "on demand";
export const UNREACHABLE = "The server cannot be reached.";

const REFRESH_MS = 4000;

export const queries = new QueryClient({
  defaultOptions: {
    // The server is often on this machine, so the browser's idea of "offline" means nothing.
    queries: { retry: false, networkMode: "always" },
    mutations: { networkMode: "always" },
  },
});

export const readAgain = () =>
  void queries.invalidateQueries({ predicate: ({ queryKey }) => queryKey[0] !== ON_DEMAND });

export function csrfHeader(): [string, string] {
  const login = queries.getQueryData<Schemas["BrowserLogin"]>(LOGIN);
  return ["X-CSRF-Token", login?.csrfToken ?? "none"];
}

export function forgetLogin() {
  queries.cancelQueries({ queryKey: LOGIN });
  queries.setQueryData(LOGIN, { user: null, csrfToken: null });
  queries.removeQueries({ predicate: (query) => query.queryKey[0] !== LOGIN[0] });
}

/** The server's refusal, with each field that it names. */
export class Refusal extends Error {
  constructor(
    message: string,
    readonly issues: Schemas["Issue"][],
  ) {
    super(message);
  }
}

export function refusal(status: number, body: unknown): Error {
  const { error, code, issues } = (body ?? {}) as Partial<Schemas["ErrorBody"]>;
  if (code === "unauthorized") forgetLogin();
  // The login may have been replaced from another tab.
  if (code === "csrf") queries.invalidateQueries({ queryKey: LOGIN });
  const fields = code === "invalid_request" ? issues : null;
  return new Refusal(error || `The server answered ${status}.`, fields ?? []);
}

export function connect(baseUrl: string, ...more: Middleware[]): Client {
  const client = createClient<paths>({ baseUrl });
  client.use(
    {
      onRequest({ request }) {
        request.headers.set(...csrfHeader());
      },
      onError: () => new Error(UNREACHABLE),
    },
    ...more,
  );
  return client;
}

export const api = connect("");

type Reply<T> = Promise<{ data?: T; error?: unknown; response: Response }>;

export async function answer<T>(reply: Reply<T>): Promise<T> {
  const { data, error, response } = await reply;
  if (!response.ok) throw refusal(response.status, error);
  return data as T;
}

interface ReadOptions<T> {
  /** Milliseconds until it is read again, or false. A hidden tab reads nothing. */
  every?: number | false | ((data: T | undefined) => number | false);
  /** Go on showing the last answer while the next one loads, as when turning a page. */
  keep?: boolean;
  enabled?: boolean;
}

export function useRead<T>(key: unknown[], read: () => Reply<T>, options: ReadOptions<T> = {}) {
  const { every = REFRESH_MS, keep, enabled } = options;
  return useQuery({
    queryKey: key,
    queryFn: () => answer(read()),
    refetchInterval: typeof every === "function" ? (query) => every(query.state.data) : every,
    placeholderData: keep ? keepPreviousData : undefined,
    enabled,
  });
}
