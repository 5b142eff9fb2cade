import { useState } from "react";
import { Link, Navigate } from "react-router";
import { useRead } from "../api/client";
import { Episodes } from "../memory/Episodes";
import { FactDetail } from "../memory/FactDetail";
import { DeleteFact } from "../memory/FactEditing";
import { FACTS, FactLink, spanOf, stateOf } from "../memory/facts";
import { RecallTab } from "../memory/RecallTab";
import {
  DatasetContext,
  datasetLink,
  ProjectContext,
  useDataset,
  useProject,
} from "../shell/context";
import { Page } from "../ui/Page";
import { useParams } from "../ui/params";
import { Badge, Empty, Loaded } from "../ui/states";
import { Conversation } from "./Conversation";
import { Earlier, SCRATCH } from "./Earlier";
import { Requests, useRecordingClients } from "./requests";

const WATCH_MS = 1000;
const PANELS = { facts: "Facts", recall: "Recall", episodes: "Episodes", requests: "Requests" };

export function Playground() {
  const dataset = useParams().get("dataset");
  return dataset ? <Scratch key={dataset} dataset={dataset} /> : <NewScratch />;
}

function NewScratch() {
  const [dataset] = useState(() => `${SCRATCH}${Math.random().toString(36).slice(2, 8)}`);
  return <Navigate replace to={`?dataset=${dataset}`} />;
}

function Scratch({ dataset }: { dataset: string }) {
  const open = useProject();
  const { get, link } = useParams();
  const { memory, operator, exchanges } = useRecordingClients(open.project.id);
  const panel = get("panel") ?? "facts";
  return (
    <ProjectContext value={{ ...open, memory }}>
      <DatasetContext value={dataset}>
        <Page
          title="Playground"
          lead={
            <>
              What you say here goes into the scratch dataset{" "}
              <Link to={datasetLink(open.project.id, dataset)}>{dataset}</Link>.
            </>
          }
          actions={<Link to=".">Start afresh</Link>}
        >
          <div className="columns">
            <Conversation operator={operator} />
            <div className="stack">
              <nav className="tabs" aria-label="What to watch">
                {Object.entries(PANELS).map(([name, label]) => (
                  <Link key={name} replace to={link({ panel: name })} aria-current={name === panel}>
                    {label}
                  </Link>
                ))}
              </nav>
              {panel === "facts" && <LiveFacts />}
              {panel === "recall" && <RecallTab include={["profile"]} threadId={get("thread")} />}
              {panel === "episodes" && <Episodes every={WATCH_MS} />}
              {panel === "requests" && <Requests exchanges={exchanges} />}
            </div>
          </div>
          <Earlier />
          <FactDetail />
        </Page>
      </DatasetContext>
    </ProjectContext>
  );
}

function LiveFacts() {
  const { dataset, key, memory } = useDataset();
  const params = { path: { dataset }, query: { includeInvalidated: true, limit: 100 } };
  const read = () => memory.GET(FACTS, { params });
  return (
    <Loaded query={useRead([...key, "live facts"], read, { every: WATCH_MS })}>
      {({ facts }) =>
        facts.length ? (
          <ul className="card" aria-label="Facts">
            {facts.map((fact) => (
              <li key={fact.factId} className="ends">
                <div>
                  <FactLink fact={fact} /> <Badge>{stateOf(fact)}</Badge>
                  <small>{spanOf(fact, fact.utcOffset)}</small>
                </div>
                {!fact.retractedAt && <DeleteFact fact={fact} />}
              </li>
            ))}
          </ul>
        ) : (
          <Empty>Facts appear here once the thread pauses, or when you end it.</Empty>
        )
      }
    </Loaded>
  );
}
