import type { Schemas } from "../api/client";
import { Area, Check, Choice, type Entered, Field } from "../ui/forms";
import { spelledOut } from "../ui/wording";

export type Section = keyof Schemas["ProjectSettings"];
type Values = Record<string, unknown>;

interface Setting {
  label: string;
  hint?: string;
  /** Without one, it is a switch. */
  kind?: "whole" | "share" | "minutes" | "lines" | "named" | "guidance";
  range?: [number, number];
  /** Whether it may be left blank, which stores null. */
  blank?: boolean;
  options?: Record<string, string>;
}

const share = (label: string, hint?: string): Setting => ({ label, hint, kind: "share" });
const whole = (label: string, min: number, max: number, hint?: string): Setting => {
  return { label, hint, kind: "whole", range: [min, max] };
};

const SETTINGS: { [S in Section]: Record<keyof Schemas["ProjectSettings"][S], Setting> } = {
  episodic: {
    enabled: { label: "Make episodes (without them there are no facts)" },
    autoEpisodeIntervalMs: {
      label: "Episode timer, in minutes",
      hint: "The pause that ends one. Blank is off.",
      kind: "minutes",
      // A second, and a hundred years.
      range: [0.0167, 52_704_000],
      blank: true,
    },
    maxMessages: whole("Messages in an episode", 10, 1000, "A longer window is split."),
    maxRetries: whole("Retries of an episode", 0, 10),
    contextEpisodes: whole("Episodes in recall", 1, 20),
    similarityWeight: share("Weight of similarity"),
    recencyWeight: share("Weight of recency"),
  },
  semantic: {
    enabled: { label: "Extract and recall facts" },
    excerptsInContext: { label: "Add excerpts of messages to the block" },
    maskSecrets: {
      label:
        "Mask credentials and card numbers in the block, in summaries and facts, and for providers",
    },
    factsInContext: whole("Facts in the block", 1, 100),
    retrievalMinConfidence: share("Least confidence to recall"),
    entityResolutionThreshold: share("Similarity to merge entities"),
    factDedupThreshold: share("Similarity of a duplicate"),
    contradictionBandMin: share("Similarity to check for a conflict"),
    anchorVectorMin: share("Similarity of an anchor entity"),
    anchorVectorTopK: whole("Anchor entities", 1, 10),
    remember: {
      label: "What to remember",
      hint: "In your own words. Only a language model follows it.",
      kind: "guidance",
    },
    neverRemember: {
      label: "What never to remember",
      hint: "Only a language model follows it, for facts and summaries. Messages are still stored and recalled.",
      kind: "guidance",
    },
  },
  retention: {
    keepQueries: { label: "Keep the text of queries in recent recalls" },
    maxAgeDays: {
      ...whole("Erase after this many days", 1, 36_500),
      hint: "Whatever was said longer ago is destroyed, most of it at once. Blank keeps everything.",
      blank: true,
    },
  },
  notes: {
    refuseSecrets: { label: "Refuse notes that seem to hold a secret" },
    retrieval: {
      label: "Notes in recall",
      options: { always: "Always", optIn: "Only if asked for", off: "Never" },
    },
    similarityThreshold: {
      ...share("Least similarity", "Blank lets words match too."),
      blank: true,
    },
    maxChars: whole("Longest note, in characters", 1, 100_000),
    pruneAfterDays: {
      ...whole("Prune after unused days", 1, 36_500, "Blank never prunes."),
      blank: true,
    },
    refusePatterns: {
      label: "Refuse these patterns",
      hint: "RE2, one on each line.",
      kind: "lines",
    },
  },
  briefs: {
    questions: {
      label: "Briefs that every dataset has",
      hint: "One on each line, such as goal: What is this customer trying to achieve?",
      kind: "named",
    },
    refreshIntervalMs: {
      label: "Least time between refreshes, in minutes",
      kind: "minutes",
      // A second, and a year.
      range: [0.0167, 527_040],
    },
  },
  caps: {
    dailyTokens: {
      ...whole(
        "Model tokens a day",
        1,
        1e12,
        "At the cap, background work waits. Blank is no cap.",
      ),
      blank: true,
    },
    dailyBriefTokens: {
      ...whole("Tokens a day for briefs", 1, 1e12, "They count toward both. Blank is no cap."),
      blank: true,
    },
  },
};

function shown({ kind }: Setting, value: unknown): string {
  if (value === null) return "";
  if (kind === "lines") return (value as string[]).join("\n");
  if (kind === "named") {
    const named = Object.entries(value as Record<string, string>);
    return named.map(([name, text]) => `${name}: ${text.replace(/\s+/g, " ")}`).join("\n");
  }
  return String(kind === "minutes" ? Number((Number(value) / 60_000).toFixed(4)) : value);
}

function byName({ label }: Setting, lines: string[]) {
  const named = new Map<string, string>();
  for (const line of lines) {
    const [, name, text] = /^([^:]+?)\s*:\s*(.+)$/.exec(line) ?? [];
    if (!name || !text) throw new Error(`${label}: each line needs a name, a colon and a question`);
    if (named.has(name)) throw new Error(`${label}: two lines have the name ${name}`);
    named.set(name, text);
  }
  return Object.fromEntries(named);
}

function read(setting: Setting, entered: Entered, name: string): unknown {
  const text = entered.exact(name);
  if (setting.options) return text;
  if (!setting.kind) return entered.checked(name);
  if (setting.kind === "lines") return text.split(/\r?\n/).filter(Boolean);
  if (setting.kind === "named") return byName(setting, entered.list(name, "\n"));
  if (setting.kind === "guidance") return text.trim() ? text : null;
  if (!text) return null;
  return setting.kind === "minutes" ? Math.round(Number(text) * 60_000) : Number(text);
}

/** Only what was changed, so that the rest goes on following the defaults. */
export function changesTo(section: Section, values: Values, entered: Entered): Values {
  const changes: Values = {};
  for (const [name, setting] of Object.entries(SETTINGS[section])) {
    const value = read(setting, entered, `${section}.${name}`);
    if (shown(setting, value) !== shown(setting, values[name])) changes[name] = value;
  }
  return changes;
}

/** The values in `now` that are not as they were. */
export const differences = (was: Values, now: Values): Values =>
  Object.fromEntries(
    Object.entries(now).filter(
      ([name, value]) => JSON.stringify(value) !== JSON.stringify(was[name]),
    ),
  );

export const isSection = (name: string): name is Section => Object.hasOwn(SETTINGS, name);

/** A line for each value, in the words and units of the form. */
export function describedSettings(section: Section, values: Values | null): string[] {
  const known: Record<string, Setting> = SETTINGS[section];
  return Object.entries(values ?? {}).map(([name, value]) => {
    const setting = known[name] ?? { label: spelledOut(name) };
    const text = typeof value === "boolean" ? (value ? "on" : "off") : shown(setting, value);
    return `${setting.label}: ${setting.options?.[text] ?? (text || "blank")}`;
  });
}

export function SettingFields({ section, values }: { section: Section; values: Values }) {
  return (
    <div className="fields">
      {Object.entries(SETTINGS[section]).map(([name, setting]) => (
        // The key shows a change made elsewhere, and leaves what is typed in the other fields.
        <Control
          key={`${name} ${JSON.stringify(values[name])}`}
          name={`${section}.${name}`}
          setting={setting}
          value={values[name]}
        />
      ))}
    </div>
  );
}

function Control({ name, setting, value }: { name: string; setting: Setting; value: unknown }) {
  const { label, hint, kind, options, blank } = setting;
  const common = { name, label, hint, defaultValue: shown(setting, value) };
  if (options) return <Choice {...common} options={options} />;
  if (!kind) return <Check name={name} label={label} defaultChecked={Boolean(value)} />;
  if (kind === "lines") return <Area {...common} />;
  if (kind === "named") return <Area {...common} className="wide" />;
  if (kind === "guidance") return <Area {...common} className="wide" maxLength={2000} />;
  const [min, max] = setting.range ?? [0, 1];
  const step = kind === "whole" ? 1 : "any";
  return <Field {...common} type="number" {...{ min, max, step }} required={!blank} />;
}
