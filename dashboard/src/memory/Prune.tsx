import { useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { answer, ON_DEMAND, type Schemas } from "../api/client";
import { useDataset } from "../shell/context";
import { Dialog, Opener } from "../ui/dialogs";
import { plural } from "../ui/format";
import { Field, Form } from "../ui/forms";
import { Listed } from "../ui/Listed";
import { Empty, Loaded } from "../ui/states";
import { NOTES, SCOPES } from "./notes";

type Filter = Pick<Schemas["Prune"], "scope" | "scopeId">;

export function Prune(filter: Filter) {
  return (
    <Opener button="Preview a prune">{(close) => <Preview {...filter} close={close} />}</Opener>
  );
}

function reachOf({ scope, scopeId }: Filter) {
  const notes = scope ? `${SCOPES[scope].toLowerCase()} notes` : "notes of every scope";
  return `It looks at ${notes}${scopeId ? ` with the scope id “${scopeId}”` : ""}.`;
}

function Preview({ close, ...filter }: Filter & { close: () => void }) {
  const { dataset, key, memory } = useDataset();
  const [typed, setTyped] = useState("30");
  const olderThanDays = Number(typed);
  const enabled = Number.isInteger(olderThanDays) && olderThanDays > 0;
  const prune = (body: Schemas["Prune"]) =>
    answer(
      memory.POST(`${NOTES}/prune`, {
        params: { path: { dataset } },
        body: { ...body, ...filter, olderThanDays },
      }),
    );
  // What is being read must not change under the reader.
  const query = useQuery({
    queryKey: [ON_DEMAND, ...key, "prune", filter, olderThanDays],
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
      <p>{reachOf(filter)}</p>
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
                  items={notes.map((note) => note.title || note.content.slice(0, 200))}
                />
                {factCount > 0 && (
                  <>
                    <p>
                      So would {plural(factCount, "fact")} that came from{" "}
                      {count === 1 ? "it" : "them"}.
                    </p>
                    <Listed total={factCount} items={facts} />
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
