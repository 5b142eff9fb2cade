const day = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeZone: "UTC" });
const moment = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });
const second = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });

type Instant = string | number;

/** The date on a clock that is `offset` minutes from UTC, such as a speaker's. */
export const dayOf = (at: Instant, offset = 0) =>
  day.format(new Date(at).getTime() + offset * 60_000);

const periods = {
  day,
  week: day,
  month: new Intl.DateTimeFormat(undefined, { month: "short", year: "numeric", timeZone: "UTC" }),
  year: new Intl.DateTimeFormat(undefined, { year: "numeric", timeZone: "UTC" }),
};

/** As `dayOf`, but no more exactly than it was told. */
export const startOf = (at: Instant, offset: number, precision: keyof typeof periods) =>
  (precision === "week" ? "around " : "") +
  periods[precision].format(new Date(at).getTime() + offset * 60_000);

export const timeOf = (at: Instant | null) => (at === null ? "Never" : moment.format(new Date(at)));

export const exactTimeOf = (at: Instant) => second.format(new Date(at));

export const count = (value: number) => value.toLocaleString();

export const plural = (value: number, one: string, many = `${one}s`) =>
  `${count(value)} ${value === 1 ? one : many}`;

export function dollars(value: number) {
  if (value > 0 && value < 0.0001) return "under $0.0001";
  return `$${value.toFixed(value > 0 && value < 1 ? 4 : 2)}`;
}

export const milliseconds = (value: number | null) =>
  value === null ? "–" : `${count(value < 10 ? Number(value.toFixed(1)) : Math.round(value))} ms`;

export function duration(seconds: number) {
  if (seconds < 120) return `${Math.round(seconds)} s`;
  return seconds < 7200 ? `${Math.round(seconds / 60)} min` : `${Math.round(seconds / 3600)} h`;
}

export function fileSize(bytes: number) {
  if (bytes < 1024) return plural(bytes, "byte");
  return bytes < 2 ** 20
    ? `${count(Math.round(bytes / 1024))} KB`
    : `${(bytes / 2 ** 20).toFixed(1)} MB`;
}
