import { type ReactNode, useRef, useState } from "react";
import { readAgain } from "../api/client";
import { Problem } from "../ui/states";

export interface Upload<Report> {
  id: number;
  name: string;
  /** The share that has been uploaded, once its turn has come. */
  sent?: number;
  report?: Report;
  error?: Error;
}

type Send<Report> = (onSent: (sent: number) => void) => Promise<Report>;

/** Files are sent one after another, and one that fails does not stop the rest. */
export function useUploads<Report>() {
  const [uploads, setUploads] = useState<Upload<Report>[]>([]);
  const queue = useRef({ length: 0, last: Promise.resolve() });

  function add(files: [name: string, send: Send<Report>][]) {
    // The results of a batch that has finished make way for the next one's.
    setUploads((all) => (all.every((each) => each.report || each.error) ? [] : all));
    for (const [name, send] of files) {
      const id = queue.current.length++;
      const update = (change: Partial<Upload<Report>>) =>
        setUploads((all) => all.map((each) => (each.id === id ? { ...each, ...change } : each)));
      setUploads((all) => [...all, { id, name }]);
      queue.current.last = queue.current.last
        .then(() => send((sent) => update({ sent })))
        .then(
          (report) => update({ report }),
          (error) => update({ error }),
        )
        .finally(readAgain);
    }
  }

  return { add, uploads };
}

export function Drop({ hint, take }: { hint: string; take: (input: HTMLInputElement) => void }) {
  return (
    <label className="drop">
      <strong>Drop files here, or choose some</strong>
      <small>{hint}</small>
      {/* It covers the whole label, so the browser itself takes the drop. */}
      <input
        type="file"
        multiple
        onChange={({ target }) => {
          take(target);
          target.value = "";
        }}
      />
    </label>
  );
}

interface ListProps<Report> {
  label: string;
  uploads: Upload<Report>[];
  /** The form whose fields an error may name. */
  form?: HTMLFormElement | null;
  /** What is shown of one that has succeeded. */
  children: (report: Report, id: number) => ReactNode;
}

export function UploadList<Report>({ label, uploads, form, children }: ListProps<Report>) {
  return (
    uploads.length > 0 && (
      <ul className="stack" aria-label={label}>
        {uploads.map(({ id, name, sent, report, error }) => (
          <li key={id} className="field">
            <strong>{name}</strong>
            {report && children(report, id)}
            {error && <Problem error={error} form={form} />}
            {!report && !error && <Sending sent={sent} />}
          </li>
        ))}
      </ul>
    )
  );
}

function Sending({ sent }: { sent?: number }) {
  if (sent === undefined) return <span className="muted">Waiting for its turn</span>;
  return (
    <label className="field">
      {sent < 1 ? "Uploading…" : "Checking and storing…"}
      <progress value={sent < 1 ? sent : undefined} />
    </label>
  );
}
