import { api, type Schemas, useRead } from "../api/client";
import { describedSettings, isSection } from "../project/SettingFields";
import { useProjects } from "../shell/context";
import { ChoiceFilter, TextFilter } from "../ui/filters";
import { count, exactTimeOf, timeOf } from "../ui/format";
import { labelsOf, shownName } from "../ui/names";
import { Page } from "../ui/Page";
import { useCursorPages } from "../ui/paging";
import { useParams } from "../ui/params";
import { Badge, Loaded } from "../ui/states";
import { Table } from "../ui/Table";
import { spelledOut } from "../ui/wording";

type Labels = Record<string, string>;

function linesOf(name: string, value: unknown, projects: Labels): string[] {
  if (isSection(name)) return describedSettings(name, value as Record<string, unknown>);
  if (name === "memberships") {
    const held = value as Schemas["MembershipRead"][];
    return held.map(
      ({ role, projectId }) => `Role: ${role} of ${projects[projectId] ?? projectId}`,
    );
  }
  if (value === null) return [];
  if (name === "rateLimit") return [`Requests a minute: ${count(Number(value))}`];
  if (name.endsWith("At")) return [`${spelledOut(name)}: ${timeOf(String(value))}`];
  if (typeof value === "boolean") return [`${spelledOut(name)}: ${value ? "yes" : "no"}`];
  const text = typeof value === "string" ? shownName(value) : JSON.stringify(value);
  return [`${spelledOut(name)}: ${text}`];
}

function detailsOf({ dataset, hasDataset, details }: Schemas["AuditRead"], projects: Labels) {
  const named = dataset === null ? "(erased, or never made)" : shownName(dataset);
  return [
    ...(hasDataset ? [`Dataset: ${named}`] : []),
    ...Object.entries(details).flatMap(([name, value]) => linesOf(name, value, projects)),
  ].join("\n");
}

/** The projects that there are, and those that the entries remember. */
function useLabels(remembered: Labels = {}): Labels {
  const projects = useProjects().data?.projects;
  const current = new Map(projects?.map(({ id, name }) => [id, name]));
  const gone = Object.entries(remembered).filter(([id]) => projects && !current.has(id));
  const deleted = Object.entries(labelsOf(gone)).map(([id, label]) => [id, `${label} (deleted)`]);
  return { ...labelsOf([...current]), ...Object.fromEntries(deleted) };
}

export function Audit() {
  const { get } = useParams();
  const { page, pager } = useCursorPages("the audit log", 50);
  const query = { ...page, projectId: get("project"), dataset: get("dataset") };
  const read = () => api.GET("/dashboard/audit", { params: { query } });
  const entries = useRead(["audit", query], read, { keep: true });
  const names = useLabels(entries.data?.projectNames);
  return (
    <Page
      title="Audit log"
      lead="Sign-ins, operators' changes, imports, exports, erasures and refusals."
    >
      <div className="fields">
        <ChoiceFilter name="project" label="In project" options={{ "": "", ...names }} />
        <TextFilter name="dataset" label="Dataset (its whole name)" />
      </div>
      <Loaded query={entries}>
        {({ entries, nextCursor }) => (
          <>
            <Table
              label="Audit entries"
              rows={entries}
              id={(entry) => entry.id}
              empty="Nothing matches."
              columns={{
                When: (entry) => exactTimeOf(entry.createdAt),
                Who: (entry) => (
                  <>
                    {shownName(entry.actorName ?? "")} <Badge>{entry.actorType}</Badge>
                    <small>{entry.address}</small>
                  </>
                ),
                Action: (entry) => (
                  <>
                    {entry.action.replaceAll("_", " ")}{" "}
                    {entry.status >= 400 && <Badge>refused</Badge>}
                  </>
                ),
                Project: ({ projectId }) => projectId && (names[projectId] ?? projectId),
                Details: (entry) => <small className="text">{detailsOf(entry, names)}</small>,
              }}
            />
            {pager(nextCursor)}
          </>
        )}
      </Loaded>
    </Page>
  );
}
