import type { UseQueryResult } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { explained } from "./wording";

interface ProblemProps {
  error: Error | null;
  /** The form whose fields the error may name. */
  form?: HTMLFormElement | null;
  children?: ReactNode;
}

export function Problem({ error, form, children }: ProblemProps) {
  return (
    error && (
      <div role="alert" className="notice bad">
        <span className="text">{explained(error, form)}</span>
        {children}
      </div>
    )
  );
}

export function Empty({ children }: { children: ReactNode }) {
  return <p className="empty">{children}</p>;
}

interface LoadedProps<T> {
  query: UseQueryResult<T>;
  children: (data: T) => ReactNode;
}

/** A failed refresh is shown above the last answer, so that nothing being typed is lost. */
export function Loaded<T>({ query, children }: LoadedProps<T>) {
  return (
    <>
      <Problem error={query.error}>
        <button type="button" onClick={() => query.refetch()}>
          Try again
        </button>
      </Problem>
      {query.isPending && (
        <p role="status" className="empty loading">
          Loading…
        </p>
      )}
      {query.data !== undefined && children(query.data)}
    </>
  );
}

const TONES = {
  good: ["current", "completed", "ok", "active", "used", "pinned", "ready"],
  warn: [
    "superseded",
    "pending",
    "running",
    "processing",
    "slow",
    "future",
    "left out",
    "withheld",
    "degraded",
  ],
  bad: ["failed", "error", "deleted", "revoked", "refused"],
};

export function Badge({ children }: { children: string }) {
  const tone = Object.entries(TONES).find(([, words]) => words.includes(children));
  return <span className={`badge ${tone?.[0] ?? ""}`}>{children}</span>;
}

export function Warnings({ of }: { of: string[] }) {
  return (
    of.length > 0 && (
      <ul className="notice warnings" aria-label="Warnings">
        {[...new Set(of)].map((warning) => (
          <li key={warning}>{warning}</li>
        ))}
      </ul>
    )
  );
}
