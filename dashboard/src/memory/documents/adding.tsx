import { useRef, useState } from "react";
import { plural } from "../../ui/format";
import { Entered, Field } from "../../ui/forms";
import { Problem, Warnings } from "../../ui/states";
import { Drop, UploadList, useUploads } from "../uploads";
import { type Saved, usePutDocument } from "./documents";

function outcomeOf({ created, added, kept, removed }: Saved) {
  if (created) return `Added, in ${plural(added, "passage")}.`;
  if (!added && !removed) return "Its text is unchanged.";
  return `Replaced: ${plural(added, "new passage")}, ${kept} kept, ${removed} removed.`;
}

export function AddDocuments() {
  const put = usePutDocument();
  const { add, uploads } = useUploads<Saved>();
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
        if (names.has(name))
          return [name, () => Promise.reject(new Error("Another of these files has that name."))];
        names.add(name);
        return [name, (onSent) => put(name, file, metadata, onSent)];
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
