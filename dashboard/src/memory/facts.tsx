import { Link } from "react-router";
import type { Schemas } from "../api/client";
import { dayOf, startOf } from "../ui/format";
import { useParams } from "../ui/params";

export type Fact = Schemas["FactRead"];

export const USER = "user";

export const FACTS = "/v1/memory/semantic/datasets/{dataset}/facts";

/** How the fact stands today. */
export function stateOf(fact: Fact) {
  if (fact.retractedAt) return fact.supersededBy ? "corrected" : "deleted";
  if (fact.validUntil && Date.parse(fact.validUntil) <= Date.now()) {
    return fact.supersededBy ? "superseded" : "expired";
  }
  return Date.parse(fact.validAt) > Date.now() ? "future" : "current";
}

type Span = Pick<Fact, "validAt" | "validUntil"> &
  Partial<Pick<Fact, "validAtPrecision" | "plannedFor">>;

/** In the speaker's own dates, and no more exactly than the start was told. */
export function spanOf(span: Span, offset: number) {
  const start = span.plannedFor ?? startOf(span.validAt, offset, span.validAtPrecision ?? "day");
  return span.validUntil ? `${start} – ${dayOf(span.validUntil, offset)}` : `since ${start}`;
}

/** Opens the fact's details over the current page. */
export function FactLink({ fact, children }: { fact: Fact; children?: string }) {
  return (
    <Link className="fact" to={useParams().link({ fact: fact.factId })}>
      {children ?? fact.statement}
    </Link>
  );
}
