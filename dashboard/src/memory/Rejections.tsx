import type { Schemas } from "../api/client";
import { plural } from "../ui/format";

type Rejection = Schemas["Rejection"];

const REASONS: Record<Rejection["reason"], string> = {
  incomplete: "It lacks a subject, a predicate or a value",
  quoteNotInSource: "No message of the user's has these words",
  notOwnWords: "These words are pasted, quoted or make-believe",
  notAsserted: "These words only ask or suppose it",
  subjectNotInSource: "The conversation does not name its subject",
  objectNotInSource: "The conversation does not have its value",
  aboutSomeoneElse: "These words are about someone else",
  predicateInAnotherScript: "It is written in another script than the message",
  endingNotConfirmed: "These words do not show that the fact has ended",
};

/** The facts that were proposed for an episode and did not hold up. */
export function Rejections({ rejections }: { rejections: Rejection[] }) {
  const lines = new Map(rejections.map((each) => [JSON.stringify(each), each]));
  return (
    <details>
      <summary>{plural(lines.size, "rejected proposal")}</summary>
      <ul className="bullets">
        {[...lines].map(([key, { statement, quote, reason, detail }]) => (
          <li key={key}>
            {statement} {quote && <q>{quote}</q>}{" "}
            <small>
              {REASONS[reason]}
              {detail && `: ${detail}`}.
            </small>
          </li>
        ))}
      </ul>
    </details>
  );
}
