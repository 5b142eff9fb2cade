import { useRef, useState } from "react";
import { useDataset } from "../../shell/context";
import { plural } from "../../ui/format";
import { Entered, Field } from "../../ui/forms";
import { Problem, Warnings } from "../../ui/states";
import { useUploads } from "../uploads/queue";
import { Drop, UploadList } from "../uploads/views";
import { type Saved, usePutDocument } from "./documents";

function outcomeOf({ created, added, kept, removed }: Saved) {
  if (created) return `Added, in ${plural(added, "passage")}.`;
  if (!added && !removed) return "Its text is unchanged.";
  return `Replaced: ${plural(added, "new passage")}, ${kept} kept, ${removed} removed.`;
}

export function AddDocuments() {
  const put = usePutDocument();
  const { dataset, key } = useDataset();
  const { add, uploads } = useUploads<Saved>(JSON.stringify([...key, "documents"]));
  const [problem, setProblem] = useState<Error | null>(null);
  const form = useRef<HTMLFormElement>(null);

  function start(input: HTMLInputElement) {
    if (!input.files?.length || !input.form) return;
    const entered = new Entered(input.form);
    const folder = entered.list("folder", "/");
    let metadata: object | undefined;
    try {
      metadata = entered.object("metadata");
    } catch (error) {
      setProblem(error as Error);
      return;
    }
    setProblem(null);
    const names = new Set<string>();
    add(
      [...input.files].map((file) => {
        const name = [...folder, file.name].join("/");
        const isTwin = names.has(name);
        names.add(name);
        async function send(onProgress: (sent: number) => void) {
          if (isTwin) throw new Error("Another of these files has that name.");
          return put(name, file, { onProgress }, metadata);
        }
        return { name, dataset, send };
      }),
    );
  }

  return (
    <form ref={form} className="card" onSubmit={(event) => event.preventDefault()}>
      <Drop
        hint="PDF, Word, HTML, Markdown or text. A file replaces the document of its name."
        take={start}
      />
      <details>
        <summary>Folder and metadata</summary>
        <div className="fields">
          <Field
            label="Folder"
            name="folder"
            hint="Goes before each name, as in policies/refunds.pdf."
          />
          <Field label="Metadata" name="metadata" hint={'JSON, such as {"team": "billing"}'} />
        </div>
      </details>
      <Problem error={problem} />
      <UploadList label="Uploads" uploads={uploads} form={form.current}>
        {(saved) => (
          <>
            <p role="status">{outcomeOf(saved)}</p>
            <Warnings of={saved.warnings} />
          </>
        )}
      </UploadList>
    </form>
  );
}
