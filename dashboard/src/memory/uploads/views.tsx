import { type ReactNode, useLayoutEffect } from "react";
import { Link } from "react-router";
import { Refusal } from "../../api/client";
import { plural } from "../../ui/format";
import { shownName } from "../../ui/names";
import { Problem } from "../../ui/states";
import { forgetUploads, isUnderWay, type Upload, update, useAllUploads } from "./queue";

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

const isUnseenFailure = ({ failure, seen }: Upload) => failure && !seen;

const errorOf = ({ message, issues }: NonNullable<Upload["failure"]>) =>
  issues ? new Refusal(message, issues) : new Error(message);

export function UploadList<Report>({ label, uploads, form, children }: ListProps<Report>) {
  useLayoutEffect(() => {
    for (const { id } of uploads.filter(isUnseenFailure)) update(id, { seen: true });
  });
  if (!uploads.length) return null;
  return (
    <>
      <ul className="stack" aria-label={label}>
        {uploads.map(({ id, name, sent, report, failure }) => (
          <li key={id} className="field">
            <strong>{name}</strong>
            {report && children(report, id)}
            {failure && <Problem error={errorOf(failure)} form={form} />}
            {!report && !failure && <Sending sent={sent} />}
          </li>
        ))}
      </ul>
      {!uploads.some(isUnderWay) && (
        <div className="row">
          <button
            type="button"
            onClick={() => forgetUploads((each) => uploads.some(({ id }) => id === each.id))}
          >
            Clear the list
          </button>
        </div>
      )}
    </>
  );
}

/** Tells of the failures of uploads whose list is on another page. */
export function FailedUploads() {
  const failed = useAllUploads().filter(isUnseenFailure);
  const [first] = failed;
  return (
    first && (
      <div role="alert" className="notice bad">
        <span>
          The upload of {shownName(first.name)} failed
          {failed.length > 1 && `, and ${plural(failed.length - 1, "other")} too`}.
        </span>
        <span className="row">
          <Link to={first.page}>See why</Link>
          <button
            type="button"
            onClick={() => failed.forEach(({ id }) => void update(id, { seen: true }))}
          >
            Dismiss
          </button>
        </span>
      </div>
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
