import { answer, type Schemas } from "../../api/client";
import { type Following, upload } from "../../api/upload";
import { datasetLink, projectApi, useDataset } from "../../shell/context";
import { Ask } from "../../ui/dialogs";
import { fileSize, plural } from "../../ui/format";
import { type Entered, Field } from "../../ui/forms";
import { shownName } from "../../ui/names";
import { useParams } from "../../ui/params";

type Document = Schemas["DocumentRead"];
export type Saved = Schemas["DocumentSaved"];

export const DOCUMENTS = "/v1/memory/documents/datasets/{dataset}/documents";

const FORMATS: Record<Document["format"], string> = {
  pdf: "PDF",
  docx: "Word",
  pptx: "PowerPoint",
  xlsx: "Excel",
  odt: "OpenDocument",
  rtf: "RTF",
  html: "HTML",
  markdown: "Markdown",
  text: "Text",
};

export const fileOf = ({ format, pages, size }: Document) =>
  [FORMATS[format], pages && plural(pages, "page"), fileSize(size)].filter(Boolean).join(" · ");

export const documentLink = (projectId: string, dataset: string, document: string, more = {}) =>
  datasetLink(projectId, dataset, "documents", { document, ...more });

export function usePutDocument() {
  const { dataset, project } = useDataset();
  const documents =
    projectApi(project.id) + DOCUMENTS.replace("{dataset}", () => encodeURIComponent(dataset));
  return (name: string, file: File, following: Following, metadata?: object) => {
    const query = new URLSearchParams(metadata && { metadata: JSON.stringify(metadata) });
    return upload<Saved>(
      "PUT",
      `${documents}/${encodeURIComponent(name)}?${query}`,
      file,
      following,
    );
  };
}

export function DocumentActions({ name }: { name: string }) {
  const { dataset, memory } = useDataset();
  const { get, set } = useParams();
  const put = usePutDocument();

  /** Its passages have changed, so a place among them means nothing now. */
  async function reopen(document: string | null) {
    if (get("document")) await set({ document, cursor: null, passage: null, page: null }, true);
  }

  async function replace({ form }: Entered, signal: AbortSignal) {
    await put(name, new FormData(form).get("file") as File, { signal });
    await reopen(name);
  }

  async function erase() {
    await answer(memory.DELETE(`${DOCUMENTS}/{name}`, { params: { path: { dataset, name } } }));
    await reopen(null);
  }

  return (
    <div className="row">
      <Ask
        cancellable
        button="Replace"
        title={`Replace ${shownName(name)}`}
        submit="Replace"
        action={replace}
      >
        <p>It keeps its name and metadata. If the new file cannot be read, this version stays.</p>
        <Field label="New version" name="file" type="file" required />
      </Ask>
      <Ask danger button="Erase" title={`Erase ${shownName(name)}?`} submit="Erase" action={erase}>
        <p>It is destroyed, and no longer recalled here or by those who share this dataset.</p>
      </Ask>
    </div>
  );
}
