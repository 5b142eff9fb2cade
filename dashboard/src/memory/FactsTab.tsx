import { answer, type Schemas, useRead } from "../api/client";
import { useDataset } from "../shell/context";
import { downloadCsv } from "../ui/csv";
import { TextFilter, useFilter, useSettledFilter } from "../ui/filters";
import { dayOf, exactTimeOf, plural } from "../ui/format";
import { Action, Check } from "../ui/forms";
import { useCursorPages } from "../ui/paging";
import { useParams } from "../ui/params";
import { Empty, Loaded } from "../ui/states";
import { AddFact } from "./FactEditing";
import { FACTS, type Fact, stateOf } from "./facts";
import { useSummary } from "./summary";
import { type Period, Timeline, TimeSlider } from "./Timeline";

const DAY_MS = 86_400_000;
const CSV_FIELDS = `subject predicate object state validAt validUntil invalidAt retractedAt
  confidence sourceQuote factId`.split(/\s+/) as (keyof Fact | "state")[];

/** With a margin, so that both ends show what came before and after. Both reach today. */
function periods(summary: Schemas["DatasetSummary"], now: number): [Period, Period] {
  const at = (time: string | null) => (time ? Date.parse(time) : now);
  const margin = Math.max(DAY_MS, (at(summary.trueTo) - at(summary.trueFrom)) / 8);
  const learned = at(summary.knownFrom);
  return [
    [at(summary.trueFrom) - margin / 3, Math.max(now, at(summary.trueTo) + margin)],
    [learned - Math.max(1000, (now - learned) / 20), Math.max(now, learned + 1000)],
  ];
}

/** One page of a long history is drawn on the stretch of time that it covers. */
function spanned(facts: Fact[], [start, end]: Period): Period {
  const first = Math.min(...facts.map((fact) => Date.parse(fact.validAt)));
  return [Math.max(start, Math.min(first - (end - first) / 25, end - DAY_MS)), end];
}

export function FactsTab() {
  const { dataset, key, memory, mayWrite } = useDataset();
  const { get } = useParams();
  const { page, pager } = useCursorPages("facts", 50);
  const [only, setOnly] = useFilter("only");
  const [trueThen, setTrueThen] = useSettledFilter("validAt");
  const [knownThen, setKnownThen] = useSettledFilter("asOf");
  const summary = useSummary(dataset);
  const filter = { q: get("q"), validAt: get("validAt"), asOf: get("asOf") };
  const query = { ...filter, ...page, partial: true, includeInvalidated: !only };
  const read = (more = {}) =>
    memory.GET(FACTS, { params: { path: { dataset }, query: { ...query, ...more } } });
  const facts = useRead([...key, "facts", query], read, { keep: true });
  const download = () =>
    downloadCsv("facts.csv", CSV_FIELDS, async (cursor) => {
      const found = await answer(read({ cursor, limit: 200 }));
      const rows = found.facts.map((fact) => ({ ...fact, state: stateOf(fact) }));
      return { rows, next: found.nextCursor };
    });
  const [truth, knowledge] = summary.data ? periods(summary.data, summary.dataUpdatedAt) : [];
  const travelling = Boolean(filter.validAt || filter.asOf);

  return (
    <>
      {truth && knowledge && (
        <div className="card columns">
          <TimeSlider
            label="True then"
            hint="What held in the world at this time."
            unset={knownThen ? "as known then" : "any time"}
            period={truth}
            show={dayOf}
            value={trueThen}
            set={setTrueThen}
          />
          <TimeSlider
            label="Known then"
            hint="What Memshelf believed at this time."
            unset="now"
            period={knowledge}
            show={exactTimeOf}
            value={knownThen}
            set={setKnownThen}
          />
        </div>
      )}
      <div className="toolbar">
        <TextFilter name="q" label="Search facts" />
        <Check
          label="Show history"
          checked={!only}
          disabled={travelling}
          onChange={(event) => setOnly(event.target.checked ? undefined : "current")}
        />
        <Action action={download}>Download CSV</Action>
        {mayWrite && <AddFact />}
      </div>
      {!summary.data && <Loaded query={summary}>{() => null}</Loaded>}
      {truth && (
        <Loaded query={facts}>
          {({ facts, total, nextCursor }) => (
            <>
              {facts.length ? (
                <Timeline
                  facts={facts}
                  period={travelling || trueThen ? truth : spanned(facts, truth)}
                  cursor={trueThen}
                />
              ) : (
                <Empty>
                  {travelling || filter.q
                    ? "No fact matches."
                    : "No facts yet. They appear once a thread has paused or ended."}
                </Empty>
              )}
              {pager(nextCursor, plural(total, "fact"))}
            </>
          )}
        </Loaded>
      )}
    </>
  );
}
