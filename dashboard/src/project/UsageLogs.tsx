import { answer, api, type Schemas, useRead } from "../api/client";
import { useProject } from "../shell/context";
import { downloadCsv } from "../ui/csv";
import { count, dollars, exactTimeOf, milliseconds } from "../ui/format";
import { Action } from "../ui/forms";
import { shownName } from "../ui/names";
import { Card } from "../ui/Page";
import { useCursorPages } from "../ui/paging";
import { Loaded } from "../ui/states";
import { Table } from "../ui/Table";
import { spelledOut, workName } from "../ui/wording";

const FIELDS = `createdAt dataset source kind operation stage service model inputTokens outputTokens
  costUsd latencyMs error`.split(/\s+/) as (keyof Schemas["LogRow"])[];

function costOf({ kind, costUsd }: Schemas["LogRow"]) {
  // An operation's cost is in the rows of its calls.
  if (kind === "span") return "–";
  return costUsd === null ? "unknown" : dollars(costUsd);
}

export function UsageLogs({ filters }: { filters: Record<string, string | undefined> }) {
  const { path } = useProject();
  const { page, pager } = useCursorPages("the usage log", 20);
  const read = (wanted: { limit: number; cursor?: string }) =>
    api.GET("/dashboard/projects/{projectId}/usage/logs", {
      params: { path, query: { ...filters, ...wanted } },
    });
  const query = useRead([path, "usage logs", filters, page], () => read(page), { keep: true });
  const download = () =>
    downloadCsv("usage.csv", FIELDS, async (cursor) => {
      const { logs, nextCursor } = await answer(read({ limit: 200, cursor }));
      return { rows: logs, next: nextCursor };
    });
  return (
    <Card title="Log" actions={<Action action={download}>Download CSV</Action>}>
      <Loaded query={query}>
        {({ logs, nextCursor }) => (
          <>
            <Table
              label="Usage log"
              rows={logs}
              id={(row) => row.id}
              empty="No calls in this period."
              numeric={["Tokens", "Cost", "Latency"]}
              columns={{
                When: (row) => exactTimeOf(row.createdAt),
                Operation: (row) => `${workName(row.operation)} · ${row.stage}`,
                Dataset: (row) => shownName(row.dataset ?? ""),
                Model: (row) => row.model,
                Error: (row) => row.error && spelledOut(row.error),
                Tokens: (row) =>
                  row.kind === "span" ? "–" : count(row.inputTokens + row.outputTokens),
                Cost: costOf,
                Latency: (row) => milliseconds(row.latencyMs),
              }}
            />
            {pager(nextCursor)}
          </>
        )}
      </Loaded>
    </Card>
  );
}
