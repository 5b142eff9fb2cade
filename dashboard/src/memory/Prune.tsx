import { useState } from "react";
import { answer, useRead } from "../api/client";
import { useDataset } from "../shell/context";
import { Dialog } from "../ui/dialogs";
import { plural } from "../ui/format";
import { Field, Form } from "../ui/forms";
import { Empty, Loaded } from "../ui/states";
import { NOTES } from "./notes";

export function Prune() {
  const [open, setOpen] = useState(false);
  return (
    <>
      <button type="button" onClick={() => setOpen(true)}>
        Preview a prune
      </button>
      {open && <Preview close={() => setOpen(false)} />}
    </>
  );
}

function Preview({ close }: { close: () => void }) {
  const { dataset, key, memory } = useDataset();
  const [typed, setTyped] = useState("30");
  const olderThanDays = Number(typed);
  const enabled = Number.isInteger(olderThanDays) && olderThanDays > 0;
  const prune = (dryRun: boolean) =>
    memory.POST(`${NOTES}/prune`, {
      params: { path: { dataset } },
      body: { dryRun, olderThanDays },
    });
  const preview = useRead([...key, "prune", olderThanDays], () => prune(true), {
    enabled,
    every: false,
  });
  return (
    <Dialog side title="Prune unused notes" close={close}>
      <Field
        label="Unused for this many days"
        hint="Pinned and long-term notes are always kept."
        type="number"
        min={1}
        value={typed}
        onChange={(event) => setTyped(event.target.value)}
      />
      {enabled && (
        <Loaded query={preview}>
          {({ count, notes }) =>
            count ? (
              <>
                <p role="status">{plural(count, "note")} would be erased.</p>
                <ul className="bullets">
                  {notes.map((note) => (
                    <li key={note.noteId}>{note.title || note.content.slice(0, 200)}</li>
                  ))}
                  {count > notes.length && <li>and {plural(count - notes.length, "other")}</li>}
                </ul>
                <Form
                  danger
                  submit={`Erase ${plural(count, "note")}`}
                  action={() => answer(prune(false)).then(close)}
                />
              </>
            ) : (
              <Empty>No note has gone unused for that long.</Empty>
            )
          }
        </Loaded>
      )}
    </Dialog>
  );
}
