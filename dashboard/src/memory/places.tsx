import type { ReactNode } from "react";
import { Link, Navigate } from "react-router";
import { api, useRead } from "../api/client";
import { datasetLink, useDataset } from "../shell/context";
import { useParams } from "../ui/params";
import { Loaded } from "../ui/states";
import { documentLink } from "./documents/documents";
import { recordLink } from "./records/records";

interface Props {
  kind: string;
  id: string;
  /** If it is not the one that is open. */
  dataset?: string | null;
  children: ReactNode;
}

/** Leads to a fact, a note, a record, a message, an episode's messages or a document's passage. */
export function PlaceLink({ kind, id, dataset, children }: Props) {
  const { project, dataset: own } = useDataset();
  const { link } = useParams();
  const tab = (name: string, more: object) => datasetLink(project.id, dataset ?? own, name, more);
  const links: Record<string, string> = {
    fact: dataset ? tab("facts", { fact: id }) : link({ fact: id }),
    note: tab("notes", { note: id }),
  };
  return <Link to={links[kind] ?? tab("place", { id })}>{children}</Link>;
}

/** A recall gives only an id, so its thread or document is looked up on the way there. */
export function ToPlace() {
  const { dataset, key, path } = useDataset();
  const rowId = useParams().get("id") ?? "";
  const read = () =>
    api.GET("/dashboard/projects/{projectId}/browse/datasets/{dataset}/places/{rowId}", {
      params: { path: { ...path, dataset, rowId } },
    });
  return (
    <Loaded query={useRead([...key, "place", rowId], read, { every: false })}>
      {({ document, threadId: thread, sequenceNumber: at, recordType, recordId }) => (
        <Navigate
          replace
          to={
            document
              ? documentLink(path.projectId, dataset, document, { passage: rowId })
              : recordType && recordId
                ? recordLink(path.projectId, dataset, recordType, recordId)
                : datasetLink(path.projectId, dataset, "threads", { thread, at })
          }
        />
      )}
    </Loaded>
  );
}
