import { Link } from "react-router";
import type { Schemas } from "../api/client";
import { useDataset } from "../shell/context";
import { Code } from "../ui/Code";
import { count, milliseconds, plural } from "../ui/format";
import { shownName } from "../ui/names";
import { Card } from "../ui/Page";
import { Badge, Empty, Warnings } from "../ui/states";
import { Table } from "../ui/Table";
import { plainly } from "../ui/wording";
import { documentLink } from "./documents/documents";
import { PassageText } from "./documents/PassageText";
import { PlaceLink } from "./places";

const listed = (values: Record<string, number>, show: (value: number) => string) =>
  Object.entries(values)
    .map(([name, value]) => `${name} ${show(value)}`.replaceAll(" ", "\u00a0"))
    .join(" · ");

function whyEmpty({ explain, profile }: Schemas["Recall"], budget?: number | null) {
  const reasons = explain?.candidates.map(({ leftOut }) => leftOut) ?? [];
  if (budget && reasons.some((reason) => reason?.includes("maxTokens")))
    return `Nothing fitted in ${plural(budget, "token")}. The candidates are below.`;
  if (reasons.length) return "Every candidate was left out. The reasons are below.";
  // What of the profile does not fit is not among the candidates.
  return budget && profile
    ? "Nothing bears on that, and the profile is empty or did not fit."
    : "Nothing bears on that.";
}

export function RecallResult({
  recall,
  budget,
}: {
  recall: Schemas["Recall"];
  budget?: number | null;
}) {
  const { explain, context, ...rest } = recall;
  const tokens = `${count(recall.tokenCount)}${budget ? ` of ${count(budget)}` : ""} tokens`;
  const stages = listed(explain?.milliseconds ?? {}, milliseconds);
  return (
    <>
      <Card
        title="The block, as the model gets it"
        lead={[tokens, stages].filter(Boolean).join(" · ")}
      >
        {recall.degraded.length > 0 && (
          <p className="notice">It had to do without: {recall.degraded.join(", ")}.</p>
        )}
        <Warnings of={recall.warnings} />
        {context ? (
          <Code label="Context block">{context}</Code>
        ) : (
          <Empty>{whyEmpty(recall, budget)}</Empty>
        )}
        <details>
          <summary>The rest of the reply</summary>
          <Code label="Reply">{JSON.stringify(rest, null, 2)}</Code>
        </details>
      </Card>
      {recall.documents && <Passages passages={recall.documents} />}
      <Card title="Candidates" lead="Scores compare within a kind.">
        <Table
          label="Candidates"
          rows={explain?.candidates ?? []}
          id={(row) => row.id}
          empty="The search found none."
          numeric={["Score"]}
          columns={{
            Candidate: ({ kind, id, text, dataset }) => (
              <>
                <Badge>{kind}</Badge> <PlaceLink {...{ kind, id, dataset }}>{text}</PlaceLink>
                {dataset && <small>From {shownName(dataset)}</small>}
              </>
            ),
            Score: (row) => row.score.toFixed(3),
            Why: (row) => <small>{listed(row.signals, (value) => value.toFixed(2))}</small>,
            Outcome: ({ leftOut }) => (
              <>
                <Badge>{leftOut ? "left out" : "used"}</Badge>
                <small>{leftOut && plainly(leftOut)}</small>
              </>
            ),
          }}
        />
      </Card>
    </>
  );
}

function Passages({ passages }: { passages: NonNullable<Schemas["Recall"]["documents"]> }) {
  const { project, dataset: own } = useDataset();
  return (
    <Card title="Passages of documents" lead="Best first.">
      <ol className="passages">
        {passages.map(({ passageId, dataset, name, headings, page, content, relevanceScore }) => (
          <li key={passageId}>
            <div className="ends">
              <Link to={documentLink(project.id, dataset, name, { passage: passageId })}>
                {[shownName(name), ...headings].join(" > ")}
              </Link>
              <small>
                {[
                  dataset !== own && `from ${shownName(dataset)}`,
                  page && `page ${page}`,
                  relevanceScore.toFixed(3),
                ]
                  .filter(Boolean)
                  .join(" · ")}
              </small>
            </div>
            <PassageText content={content} />
          </li>
        ))}
      </ol>
      {!passages.length && <Empty>No passage bears on that.</Empty>}
    </Card>
  );
}
