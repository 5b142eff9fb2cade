/** Makes a library's messages, and a prompt of any length, fit the API's limits. */

const QUERY_CHARS = 2000;
const BATCH = 1000;
const REQUEST_BYTES = 1_000_000;
/** So many messages of one request are repeated in the next, for the server to tell where it goes on. */
const OVERLAP = 6;
const LONG_TEXT = 50_000;
const INLINE_FILE = /[",][\w+/-]{50000}/;

/** A long prompt has its question at the start or the end. */
export function asQuery(text: string): string {
  return text.length <= QUERY_CHARS ? text : `${text.slice(0, 700)}\n${text.slice(701 - QUERY_CHARS)}`;
}

/** As JSON has it, with bytes in base64. */
export function plain(value: unknown): any {
  if (value instanceof ArrayBuffer) return plain(new Uint8Array(value));
  if (value instanceof Uint8Array) {
    let bytes = "";
    for (let at = 0; at < value.length; at += 8192) bytes += String.fromCharCode(...value.subarray(at, at + 8192));
    return btoa(bytes);
  }
  if (Array.isArray(value)) return value.map(plain);
  if (typeof value !== "object" || value === null) return value;
  if ("toJSON" in value && typeof value.toJSON === "function") return plain(value.toJSON());
  return Object.fromEntries(Object.entries(value).map(([name, item]) => [name, plain(item)]));
}

/** At least one. Each fits in a request. */
export function* batches(messages: readonly object[], overlap: boolean): Generator<Record<string, unknown>[]> {
  let batch: { message: Record<string, unknown>; size: number }[] = [];
  let total = 0;
  for (let message of messages.map(plain)) {
    let size = sizeOf(message);
    if (size > REQUEST_BYTES) size = sizeOf((message = lightened(message)));
    if (batch.length === BATCH || (batch.length && total + size > REQUEST_BYTES)) {
      yield batch.map((each) => each.message);
      batch = overlap ? batch.slice(-OVERLAP) : [];
      total = batch.reduce((sum, each) => sum + each.size, 0);
      while (batch.length && total + size > REQUEST_BYTES) total -= batch.shift()!.size;
    }
    batch.push({ message, size });
    total += size;
  }
  yield batch.map((each) => each.message);
}

function sizeOf(message: unknown): number {
  return new TextEncoder().encode(JSON.stringify(message)).length + 1;
}

/** Without its large inline files, and with its long texts cut. */
function lightened(value: unknown): any {
  if (Array.isArray(value)) return value.map(lightened).filter((item) => !INLINE_FILE.test(JSON.stringify(item)));
  if (typeof value === "object" && value !== null) {
    return Object.fromEntries(Object.entries(value).map(([name, item]) => [name, lightened(item)]));
  }
  const isLong = typeof value === "string" && value.length > 2 * LONG_TEXT;
  return isLong ? `${value.slice(0, LONG_TEXT + 1000)}\n[…]\n${value.slice(-LONG_TEXT)}` : value;
}
