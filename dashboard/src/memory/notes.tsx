import { useState } from "react";
import { answer, type Schemas } from "../api/client";
import { useDataset } from "../shell/context";
import { Action, Choice, type Entered, Field } from "../ui/forms";

export type Note = Schemas["NoteRead"];

export const NOTES = "/v1/memory/notes/datasets/{dataset}";

/** From the narrowest to the widest. */
export const SCOPES: Record<Note["scope"], string> = {
  session: "Session",
  project: "Project",
  global: "Global",
  long_term: "Long-term",
};

export const scopeOf = (entered: Entered) => ({
  scope: entered.text("scope") as Note["scope"],
  scopeId: entered.optional("scopeId"),
});

export function PinNote({ note }: { note: Note }) {
  const { dataset, memory } = useDataset();
  const params = { path: { dataset, noteId: note.noteId } };
  const body = { pinned: !note.pinned };
  const pin = () => answer(memory.PATCH(`${NOTES}/notes/{noteId}`, { params, body }));
  return <Action action={pin}>{note.pinned ? "Unpin" : "Pin"}</Action>;
}

export function ScopeFields({ widerThan }: { widerThan?: Note["scope"] }) {
  const all = Object.entries(SCOPES);
  const offered = all.slice(all.findIndex(([scope]) => scope === widerThan) + 1);
  const [scope, setScope] = useState(widerThan ? offered[0]?.[0] : "global");
  return (
    <>
      <Choice
        label="Scope"
        name="scope"
        options={Object.fromEntries(offered)}
        value={scope}
        onChange={(event) => setScope(event.target.value)}
      />
      {(scope === "session" || scope === "project") && (
        <Field label={`The ${scope}'s id`} name="scopeId" required />
      )}
    </>
  );
}
