import { useState } from "react";
import { Link } from "react-router";
import { type Schemas, useRead } from "../api/client";
import { datasetLink, useDataset } from "../shell/context";
import { Dialog } from "../ui/dialogs";
import { count, exactTimeOf, timeOf } from "../ui/format";
import { useParams } from "../ui/params";
import { Badge, Loaded } from "../ui/states";
import { CorrectFact, DeleteFact } from "./FactEditing";
import { FACTS, FactLink, spanOf, stateOf } from "./facts";
import { Highlighted, MESSAGES, MessageView } from "./messages";

type Source = Schemas["Source"];

const FIRST_SOURCES = 5;

/** Shown over any page whose query string names a fact. */
export function FactDetail() {
  const params = useParams();
  const factId = params.get("fact");
  return (
    factId && (
      <Dialog side title="Fact" close={() => params.set({ fact: null })}>
        <History key={factId} factId={factId} />
      </Dialog>
    )
  );
}

function History({ factId }: { factId: string }) {
  const { dataset, key, memory, mayWrite } = useDataset();
  const [shown, setShown] = useState(FIRST_SOURCES);
  const read = () =>
    memory.GET(`${FACTS}/{factId}/history`, { params: { path: { dataset, factId } } });
  return (
    <Loaded query={useRead([...key, "fact", factId], read)}>
      {({ fact, sources, endedBy, chain, versions }) => (
        <>
          <div>
            <p className="statement">{fact.statement}</p>
            <p>
              <small>{[fact.subject, fact.predicate, fact.object].join(" · ")}</small>
            </p>
            <p className="muted">
              <Badge>{stateOf(fact)}</Badge> {spanOf(fact, fact.utcOffset)} · confidence{" "}
              {fact.confidence.toFixed(2)}
            </p>
          </div>
          {mayWrite && !fact.retractedAt && (
            <div className="row">
              <CorrectFact fact={fact} />
              <DeleteFact fact={fact} />
            </div>
          )}
          <h3>Where it came from</h3>
          {sources.slice(0, shown).map((source) => (
            <SourceView key={`${source.messageId} ${source.saidAt} ${source.quote}`} {...source} />
          ))}
          {sources.length > shown && (
            <button type="button" onClick={() => setShown(shown + 4 * FIRST_SOURCES)}>
              Show more of its {count(sources.length)} sources
            </button>
          )}
          {!sources.length && <p className="muted">Nothing supports it any longer.</p>}
          {endedBy && (
            <>
              <h3>What ended it</h3>
              <SourceView {...endedBy} />
            </>
          )}
          {chain.length > 1 && (
            <>
              <h3>What it replaced, and what replaced it</h3>
              <ol className="chain">
                {chain.map((link) => (
                  <li key={link.factId} aria-current={link.factId === factId}>
                    {link.factId === factId ? link.statement : <FactLink fact={link} />}{" "}
                    <Badge>{stateOf(link)}</Badge>
                    <small>{spanOf(link, link.utcOffset)}</small>
                  </li>
                ))}
              </ol>
            </>
          )}
          <h3>What was believed, and when</h3>
          <ol className="chain">
            {versions.map((version) => (
              <li key={`${version.knownFrom} ${version.validAt} ${version.validUntil}`}>
                True {spanOf(version, fact.utcOffset)}
                <small>
                  Believed from {exactTimeOf(version.knownFrom)}
                  {version.knownUntil && ` until ${exactTimeOf(version.knownUntil)}`}
                </small>
              </li>
            ))}
          </ol>
        </>
      )}
    </Loaded>
  );
}

function SourceView({ threadId, sequenceNumber, noteId, quote, saidAt }: Source) {
  if (threadId && sequenceNumber) return <SaidInThread {...{ threadId, sequenceNumber, quote }} />;
  if (noteId) return <SaidInNote {...{ noteId, quote }} />;
  return <p>It was written by hand or through the API, on {timeOf(saidAt)}.</p>;
}

function SaidInThread(props: { threadId: string; sequenceNumber: number; quote: string | null }) {
  const { threadId, sequenceNumber, quote } = props;
  const { dataset, key, memory, project } = useDataset();
  const params = { path: { threadId }, query: { after: sequenceNumber - 1, limit: 1 } };
  const query = useRead([...key, "message", params], () => memory.GET(MESSAGES, { params }), {
    every: false,
  });
  const place = { thread: threadId, at: sequenceNumber };
  return (
    <Loaded query={query}>
      {({ messages: [message] }) =>
        message && (
          <MessageView message={message} quote={quote}>
            <Link to={datasetLink(project.id, dataset, "threads", place)}>Open the thread</Link>
          </MessageView>
        )
      }
    </Loaded>
  );
}

function SaidInNote({ noteId, quote }: { noteId: string; quote: string | null }) {
  const { dataset, key, memory } = useDataset();
  const params = { path: { dataset, noteId } };
  const read = () => memory.GET("/v1/memory/notes/datasets/{dataset}/notes/{noteId}", { params });
  return (
    <Loaded query={useRead([...key, "note", noteId], read)}>
      {({ note }) => (
        <div className="message">
          <small>A note, {timeOf(note.createdAt)}</small>
          <Highlighted text={note.content} quote={quote} />
        </div>
      )}
    </Loaded>
  );
}
