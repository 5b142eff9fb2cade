import { answer } from "../../api/client";
import { datasetLink, useDataset } from "../../shell/context";
import { Ask } from "../../ui/dialogs";
import { shownName } from "../../ui/names";
import { useParams } from "../../ui/params";

export const RECORDS = "/v1/memory/records/datasets/{dataset}/records";

export interface Name {
  type: string;
  id: string;
}

export const recordLink = (projectId: string, dataset: string, type: string, record: string) =>
  datasetLink(projectId, dataset, "records", { type, record });

/** The option of a read whose reply goes through `exactly`. */
export const EXACT = { parseAs: "text" } as const;

/** JavaScript would round a large integer and show 1.0 as 1, so numbers keep their own text. */
export async function exactly<T>(read: Promise<{ data?: string; response: Response }>) {
  const { rawJSON } = JSON as { rawJSON?: (source: string) => unknown };
  const keep = (_: string, value: unknown, context?: { source: string }) =>
    typeof value === "number" && rawJSON && context ? rawJSON(context.source) : value;
  const reply = await read;
  return { ...reply, data: reply.data ? (JSON.parse(reply.data, keep) as T) : undefined };
}

export function EraseRecord({ type, id }: Name) {
  const { dataset, memory } = useDataset();
  const { get, set } = useParams();

  async function erase() {
    const path = { dataset, type, id };
    await answer(memory.DELETE(`${RECORDS}/{type}/{id}`, { params: { path } }));
    if (get("record")) await set({ type: null, record: null, cursor: null }, true);
  }
  const title = `Erase ${shownName(type)} ${shownName(id)}?`;
  return (
    <Ask danger button="Erase" title={title} submit="Erase" action={erase}>
      <p>All of its versions are destroyed. The app can put it again.</p>
    </Ask>
  );
}
