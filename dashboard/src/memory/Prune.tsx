import { useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { answer, ON_DEMAND, type Schemas } from "../api/client";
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
  const prune = (body: Schemas["Prune"]) =>
    answer(
      memory.POST(`${NOTES}/prune`, {
        params: { path: { dataset } },
        body: { ...body, olderThanDays },
      }),
    );
  // What is being read must not change under the reader.
  const query = useQuery({
    queryKey: [ON_DEMAND, ...key, "prune", olderThanDays],
    queryFn: () => prune({ dryRun: true }),
    enabled,
    staleTime: Number.POSITIVE_INFINITY,
    gcTime: 0,
  });

  /** The server refuses if it would erase anything but what the preview showed. */
  const erase = (preview: string | null) =>
    prune({ dryRun: false, preview }).then(close, async (error) => {
      await query.refetch();
      throw error;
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
        <Loaded query={query}>
          {({ count, notes, factCount, facts, preview }) =>
            count ? (
              <>
                <p role="status">{plural(count, "note")} would be erased.</p>
                <Listed
                  total={count}
                  items={notes.map((note) => [
                    note.noteId,
                    note.title || note.content.slice(0, 200),
                  ])}
                />
                {factCount > 0 && (
                  <>
                    <p>
                      So would {plural(factCount, "fact")} that came from{" "}
                      {count === 1 ? "it" : "them"}.
                    </p>
                    <Listed
                      total={factCount}
                      items={facts.map((fact, place) => [String(place), fact])}
                    />
                  </>
                )}
                <Form
                  danger
                  submit={`Erase ${plural(count, "note")}`}
                  action={() => erase(preview)}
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

function Listed({ items, total }: { items: [id: string, text: string][]; total: number }) {
  return (
    <ul className="bullets">
      {items.map(([id, text]) => (
        <li key={id}>{text}</li>
      ))}
      {total > items.length && <li>and {plural(total - items.length, "other")}</li>}
    </ul>
  );
}
