import { Link } from "react-router";
import type { Schemas } from "../../api/client";
import { datasetLink, useDataset } from "../../shell/context";
import { timeOf } from "../../ui/format";
import { CorrectFact, DeleteFact } from "../FactEditing";
import { type Fact, FactLink, spanOf, USER } from "../facts";
import { type Note, PinNote, SCOPES } from "../notes";
import { recordLink } from "../records/records";
import { CONSTRAINT, REQUEST } from "./predicates";

export function FactItem({ fact, written }: { fact: Fact; written: (fact: Fact) => unknown }) {
  const { mayWrite } = useDataset();
  const isClause = fact.subject === USER && [REQUEST, CONSTRAINT].includes(fact.predicate);
  return (
    <li className="ends">
      <div>
        <FactLink fact={fact}>{isClause ? fact.object : undefined}</FactLink>
        <small>{spanOf(fact, fact.utcOffset)}</small>
      </div>
      {mayWrite && (
        <div className="row">
          <CorrectFact fact={fact} done={written} />
          <DeleteFact fact={fact} />
        </div>
      )}
    </li>
  );
}

export function RecordItem({ record }: { record: Schemas["RecalledRecord"] }) {
  const { dataset, project } = useDataset();
  return (
    <li>
      <Link to={recordLink(project.id, dataset, record.type, record.id)}>
        {record.type} {record.id}
      </Link>
      <small>Since {timeOf(record.validAt)}</small>
    </li>
  );
}

export function NoteItem({ note }: { note: Note }) {
  const { dataset, mayWrite, project } = useDataset();
  const { scope, scopeId } = note;
  const place = scopeId ? { scope, scopeId } : { scope };
  return (
    <li className="ends">
      <div>
        {note.title && <strong>{note.title}</strong>}
        <p className="text" dir="auto">
          {note.content}
        </p>
        <small>
          {timeOf(note.createdAt)} ·{" "}
          <Link to={datasetLink(project.id, dataset, "notes", place)}>{SCOPES[scope]} notes</Link>
        </small>
      </div>
      {mayWrite && (
        <div className="row">
          <PinNote note={note} />
        </div>
      )}
    </li>
  );
}
