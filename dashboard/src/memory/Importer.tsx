import { useEffect, useRef, useState } from "react";
import { Link } from "react-router";
import { queries, type Schemas } from "../api/client";
import { upload } from "../api/upload";
import { datasetApi, datasetLink, useProject } from "../shell/context";
import { count, plural } from "../ui/format";
import { Check, Choice, Entered, Field } from "../ui/forms";
import { shownName } from "../ui/names";
import { Problem } from "../ui/states";
import { plainly } from "../ui/wording";
import { type Bound, useDestinations } from "./destinations";
import { useSummary } from "./summary";
import { type Upload, useUploads } from "./uploads/queue";
import { Drop, UploadList } from "./uploads/views";

type Report = Schemas["ImportReport"];

/** `place` tells apart a project's lists of imports. */
export function useImport(place: string) {
  const { project } = useProject();
  const { add, uploads } = useUploads<Report>(JSON.stringify([project.id, place]));

  async function send(
    dataset: string,
    file: File,
    query: string,
    onProgress: (sent: number) => void,
  ) {
    const options = new URLSearchParams(query);
    options.set("filename", file.name.slice(-255));
    const url = `${datasetApi(project.id, dataset)}/import?${options}`;
    const report = await upload<Report>("POST", url, file, { onProgress });
    // Or its last count of jobs would show the work as finished before it has begun.
    await queries.resetQueries({ queryKey: [project.id, dataset, "summary"] });
    return report;
  }

  const start = (files: Bound[], query = "") =>
    add(
      files.map(({ dataset, file }) => ({
        name: file.name,
        dataset,
        send: (onProgress) => send(dataset, file, query, onProgress),
      })),
    );

  return { start, imports: uploads };
}

export function ImportProgress({
  imports,
  form,
}: {
  imports: Upload<Report>[];
  form?: HTMLFormElement | null;
}) {
  const stored = imports.filter(({ report }) => report && !report.dryRun);
  const lastInto = new Map(stored.map(({ id, report }) => [report?.dataset, id]));
  return (
    <UploadList label="Imports" uploads={imports} form={form}>
      {(report, id) => (
        <>
          <Outcome report={report} />
          {lastInto.get(report.dataset) === id && <Digesting dataset={report.dataset} />}
        </>
      )}
    </UploadList>
  );
}

function Outcome({ report }: { report: Report }) {
  const counts = Object.entries(report.dryRun ? report.found : report.imported)
    .filter(([, number]) => number)
    .map(([kind, number]) => plural(number, kind.slice(0, -1)));
  const remarks = [
    ...report.assumptions,
    ...Object.entries(report.passedOver).map(([why, n]) => `Passed over ${why}: ${count(n)}.`),
    ...(report.badCount ? [`${plural(report.badCount, "bad record")}, not imported:`] : []),
    ...report.bad.slice(0, 20).map((bad) => `${bad.position}: ${bad.message}`),
  ];
  return (
    <p role="status" className="text">
      {report.dryRun ? "Found" : "Imported"} {counts.join(", ") || "nothing new"}
      {!report.dryRun && ` into “${shownName(report.dataset)}”`}.
      {remarks.map((remark) => `\n${plainly(remark)}`)}
    </p>
  );
}

function Digesting({ dataset }: { dataset: string }) {
  const { project, path } = useProject();
  const { data, error } = useSummary(dataset, 500);
  const pending = data?.jobs.pending ?? 0;
  const [most, setMost] = useState(0);
  if (pending > most) setMost(pending);
  const facts = data?.facts;
  useEffect(() => {
    if (facts) void queries.invalidateQueries({ queryKey: [path, "datasets"] });
  }, [facts, path]);
  if (!data) return <Problem error={error} />;
  return (
    <>
      {pending > 0 && (
        <label className="field">
          Indexing and reading for facts: {plural(pending, "job")} to go
          <progress value={1 - pending / Math.max(most, pending)} />
        </label>
      )}
      {data.jobs.failed > 0 && (
        <Link to={`/projects/${project.id}/jobs?status=failed`}>
          {plural(data.jobs.failed, "job")} failed
        </Link>
      )}
      <Link to={datasetLink(project.id, dataset)}>
        See {pending ? "what is remembered so far" : plural(data.facts, "current fact")}
      </Link>
    </>
  );
}

/** Without a dataset it asks for one, and falls back on each file's name. */
export function ImportFile({ dataset }: { dataset?: string }) {
  const importing = useImport(dataset === undefined ? "overview" : `dataset ${dataset}`);
  const destinations = useDestinations();
  const form = useRef<HTMLFormElement>(null);

  function start(input: HTMLInputElement) {
    if (!input.files?.length || !input.form) return;
    const entered = new Entered(input.form);
    const options = ["timezone", "dateOrder", "encoding", "dryRun", "skipBad"];
    options.push("recordType", "idColumn", "dateColumn");
    const given = options.filter(entered.optional).map((name) => [name, entered.text(name)]);
    const into = (file: File) =>
      dataset ??
      entered.optional("dataset") ??
      file.name
        .trim()
        .replace(/(.)\.\w+$/, "$1")
        .trim();
    const files = [...input.files].map((file) => ({ dataset: into(file), file }));
    const go = (bound: Bound[]) => importing.start(bound, String(new URLSearchParams(given)));
    if (dataset || entered.checked("dryRun")) go(files);
    else destinations.confirm(files, Boolean(entered.optional("dataset")), go);
  }

  return (
    <>
      {destinations.question}
      <form ref={form} className="stack" onSubmit={(event) => event.preventDefault()}>
        {!dataset && (
          <Field
            label="Into the dataset"
            name="dataset"
            hint="Blank names a dataset after each file. You are asked before one that exists is added to."
          />
        )}
        <Drop
          hint="A ChatGPT, Claude, Mem0 or Memshelf export, or JSON, CSV, Markdown or text."
          take={start}
        />
        <details>
          <summary>How to read it</summary>
          <div className="fields">
            <Field label="Zone of times that name none" name="timezone" placeholder="UTC" />
            <Choice
              label="01/02/2024 is"
              name="dateOrder"
              options={{ "": "As the file shows", dmy: "1 February", mdy: "2 January" }}
            />
            <Field label="Encoding" name="encoding" placeholder="UTF-8" />
            <Field label="Rows are records of the type" name="recordType" />
            <Field label="Column with each record's id" name="idColumn" placeholder="id" />
            <Field label="Column with each row's date" name="dateColumn" />
            <Check label="Only check and count" name="dryRun" value="true" />
            <Check
              label="Import the good records even if some are bad"
              name="skipBad"
              value="true"
            />
          </div>
        </details>
        <ImportProgress imports={importing.imports} form={form.current} />
      </form>
    </>
  );
}
