import type { ReactNode } from "react";
import { api, type Schemas, useRead } from "../api/client";
import { useProject } from "../shell/context";
import { Bars } from "../ui/Bars";
import { ChoiceFilter, TextFilter } from "../ui/filters";
import { count, dollars, milliseconds } from "../ui/format";
import { labelsOf, shownName } from "../ui/names";
import { Card, Figures, Page } from "../ui/Page";
import { useParams } from "../ui/params";
import { Loaded } from "../ui/states";
import { Table } from "../ui/Table";
import { WORK_KINDS, workName } from "../ui/wording";
import { CapsToday } from "./Caps";
import { useKeys } from "./Keys";
import { UsageLogs } from "./UsageLogs";

type Report = Schemas["UsageReport"];
type Totals = Schemas["Totals"];

const TYPED = { stage: "Stage", service: "Service", model: "Model" };
const KINDS: Record<string, string> = {
  llm: "language model",
  embed: "embedder",
  span: "whole operation",
};
const FILTERS = [
  "from",
  "to",
  "dataset",
  "source",
  "kind",
  "apiKeyId",
  "operation",
  ...Object.keys(TYPED),
];
const MAX_BARS = 400;
const EVERY_MS = 30_000;

export function Usage() {
  const { path, mayWrite } = useProject();
  const { get } = useParams();
  const filters = Object.fromEntries(FILTERS.map((name) => [name, get(name)]));
  const query = { ...filters, bucket: get("bucket") as Report["bucket"] };
  const read = () => api.GET("/dashboard/projects/{projectId}/usage", { params: { path, query } });
  const report = useRead([path, "usage", query], read, { keep: true, every: EVERY_MS });
  const keys = labelsOf(useKeys().data?.apiKeys.map((key) => [key.id, key.name]) ?? []);
  const logged = report.data?.breakdown.map((row) => row.operation) ?? [];
  const operations = [...WORK_KINDS, ...logged, get("operation") ?? ""]
    .map((kind) => [kind, workName(kind)] as const)
    .toSorted(([, one], [, other]) => one.localeCompare(other));
  return (
    <Page
      title="Usage"
      lead="A call goes to a language model or an embedder. An operation is a recall or an attempt at a job, and may make several. Days are in UTC."
    >
      <div className="fields">
        <TextFilter name="from" label="From" type="date" />
        <TextFilter name="to" label="To" type="date" />
        <ChoiceFilter name="bucket" label="By" options={["day", "week", "month"]} />
        <TextFilter name="dataset" label="Dataset (its whole name)" />
      </div>
      <details>
        <summary>More filters</summary>
        <div className="fields">
          <ChoiceFilter name="source" label="Source" options={["", "api", "dashboard", "worker"]} />
          <ChoiceFilter name="kind" label="Kind" options={{ "": "", ...KINDS }} />
          {mayWrite && (
            <ChoiceFilter name="apiKeyId" label="API key" options={{ "": "", ...keys }} />
          )}
          <ChoiceFilter
            name="operation"
            label="Operation"
            options={{ "": "", ...Object.fromEntries(operations) }}
          />
          {Object.entries(TYPED).map(([name, label]) => (
            <TextFilter key={name} name={name} label={label} />
          ))}
        </div>
      </details>
      <Loaded query={report}>{(data) => <Summary report={data} />}</Loaded>
      <UsageLogs filters={filters} />
      <CapsToday />
    </Page>
  );
}

/** The start of each bucket in the period, with or without calls. A week starts on Monday. */
function bucketsOf({ from, to, bucket }: Report): number[] {
  const at = new Date(to.slice(0, 10));
  if (bucket === "week") at.setUTCDate(at.getUTCDate() - ((at.getUTCDay() + 6) % 7));
  if (bucket === "month") at.setUTCDate(1);
  const starts = [at.getTime()];
  while (at.getTime() > Date.parse(from) && starts.length < MAX_BARS) {
    if (bucket === "month") at.setUTCMonth(at.getUTCMonth() - 1);
    else at.setUTCDate(at.getUTCDate() - (bucket === "week" ? 7 : 1));
    starts.unshift(at.getTime());
  }
  return starts;
}

const tokens = (row: Totals) => row.inputTokens + row.outputTokens;

/** Calls with no known price are not in the sum, so it is then only a floor. */
function costOf({ costUsd, unpriced }: Totals) {
  if (!unpriced) return dollars(costUsd);
  return costUsd >= 0.0001 ? `at least ${dollars(costUsd)}` : "unknown";
}

function Summary({ report }: { report: Report }) {
  const { totals, memory, timeseries, memoryGrowth } = report;
  const buckets = bucketsOf(report);
  const keys = labelsOf(
    report.byApiKey.flatMap((row) => (row.apiKeyId ? [[row.apiKeyId, row.name ?? ""]] : [])),
  );
  const series = (of: (row: Totals) => number) =>
    timeseries.map((row): [string, number] => [row.bucket, of(row)]);
  return (
    <>
      <Figures
        of={{
          Cost: costOf(totals),
          ...(totals.unpriced > 0 && { "Calls of unknown cost": count(totals.unpriced) }),
          Calls: count(totals.calls),
          Errors: count(totals.errors),
          "Tokens in": count(totals.inputTokens),
          "Tokens out": count(totals.outputTokens),
          "Median latency": milliseconds(totals.p50LatencyMs),
          "95th percentile": milliseconds(totals.p95LatencyMs),
          Operations: count(totals.operations),
          "Failed operations": count(totals.failedOperations),
        }}
      />
      <Card title="Over time">
        <div className="columns">
          <Bars title="Calls" {...{ buckets }} values={series((row) => row.calls)} show={count} />
          {costOf(totals) !== "unknown" && (
            <Bars
              title={totals.unpriced ? "Known cost" : "Cost"}
              {...{ buckets }}
              values={series((r) => r.costUsd)}
              show={dollars}
            />
          )}
          <Bars title="Tokens" {...{ buckets }} values={series(tokens)} show={count} />
          <Bars
            title="Latency of calls, 95th percentile"
            buckets={buckets}
            values={series((row) => row.p95LatencyMs ?? 0)}
            show={milliseconds}
          />
          <Bars
            title="Operations"
            {...{ buckets }}
            values={series((row) => row.operations)}
            show={count}
          />
          <Bars
            title="Latency of operations, 95th percentile"
            buckets={buckets}
            values={series((row) => row.p95OperationMs ?? 0)}
            show={milliseconds}
          />
        </div>
      </Card>
      <Card title="Memory">
        <Figures of={Object.fromEntries(Object.entries(memory).map(([k, n]) => [k, count(n)]))} />
        <div className="columns">
          {(["messages", "facts"] as const).map((kind) => (
            <Bars
              key={kind}
              title={`New ${kind}`}
              buckets={buckets}
              values={memoryGrowth.map((row) => [row.bucket, row[kind]])}
              show={count}
            />
          ))}
        </div>
      </Card>
      <Breakdown
        by="operation"
        rows={report.breakdown.filter((row) => row.kind === "span")}
        counted={["Operations"]}
        name={(row) => workName(row.operation)}
        detail={(row) => row.source}
      />
      <Breakdown
        by="call"
        counted={["Calls"]}
        rows={report.breakdown.filter((row) => row.kind !== "span")}
        name={(row) => `${workName(row.operation)} · ${row.stage}`}
        detail={(row) => [row.source, KINDS[row.kind], row.model].filter(Boolean).join(" · ")}
      />
      <Breakdown
        by="dataset"
        rows={report.byDataset}
        name={(r) => shownName(r.dataset ?? "Erased or none")}
      />
      <Breakdown
        by="key"
        rows={report.byApiKey}
        name={(row) => keys[row.apiKeyId ?? ""] ?? "No key"}
        detail={(row) => !row.apiKeyId && "The dashboard, commands and upkeep"}
      />
    </>
  );
}

interface BreakdownProps<Row> {
  by: string;
  rows: Row[];
  /** Operations have no tokens or cost apart from their calls'. */
  counted?: ("Calls" | "Operations")[];
  name: (row: Row) => string;
  detail?: (row: Row) => ReactNode;
}

function Breakdown<Row extends Totals>({
  by,
  rows,
  counted = ["Operations", "Calls"],
  name,
  detail,
}: BreakdownProps<Row>) {
  return (
    <Card title={`By ${by}`}>
      <Table
        label={`Usage by ${by}`}
        rows={rows}
        id={(row) => String(rows.indexOf(row))}
        empty="None in this period."
        numeric={[...counted, "Failed", "Errors", "Tokens", "Cost", "Median"]}
        columns={{
          Name: (row) => (
            <>
              {name(row)} <small>{detail?.(row)}</small>
            </>
          ),
          ...(counted.includes("Operations") && {
            Operations: (row: Row) => count(row.operations),
            Failed: (row: Row) => count(row.failedOperations),
          }),
          ...(counted.includes("Calls") && {
            Calls: (row: Row) => count(row.calls),
            Errors: (row: Row) => count(row.errors),
            Tokens: (row: Row) => count(tokens(row)),
            Cost: costOf,
          }),
          Median: (row) => milliseconds(row.p50LatencyMs),
        }}
      />
    </Card>
  );
}
