/** Two people's exports often have one file name, and must not end up in one dataset unasked. */

import { useState } from "react";
import { answer, api } from "../api/client";
import { useProject } from "../shell/context";
import { FormDialog } from "../ui/dialogs";
import { plural } from "../ui/format";
import { type Entered, Field } from "../ui/forms";
import { shownName } from "../ui/names";
import { Problem } from "../ui/states";
import { isUnderWay, useAllUploads } from "./uploads/queue";

export interface Bound {
  file: File;
  dataset: string;
  /** What else is in that dataset, or is bound for it. */
  clash?: string;
}

type Go = (files: Bound[]) => void;

const SUMMARY = "/dashboard/projects/{projectId}/browse/datasets/{dataset}";
const HELD = ["threads", "notes", "facts", "documents", "records"] as const;

export function useDestinations() {
  const { path } = useProject();
  const underWay = useAllUploads().filter(isUnderWay);
  const [asking, setAsking] = useState<{ files: Bound[]; go: Go }>();
  const [problem, setProblem] = useState<Error | null>(null);

  async function contentsOf(dataset: string) {
    const summary = await answer(api.GET(SUMMARY, { params: { path: { ...path, dataset } } }));
    const held = HELD.filter((kind) => summary[kind]);
    if (held.length)
      return `already has ${held.map((kind) => plural(summary[kind], kind.slice(0, -1))).join(", ")}`;
    const coming = underWay.find((upload) => upload.dataset === dataset);
    return coming && `is about to get ${coming.name}`;
  }

  async function checked(files: Bound[], together: boolean) {
    const contents = new Map<string, string | undefined>();
    const found: Bound[] = [];
    for (const { file, dataset } of files) {
      if (!contents.has(dataset)) contents.set(dataset, await contentsOf(dataset));
      const twin = together ? undefined : found.find((other) => other.dataset === dataset);
      const clash = contents.get(dataset) ?? (twin && "gets another of these files too");
      found.push({ file, dataset, clash });
    }
    return found;
  }

  /** `together` says that the files were meant to share one dataset. */
  async function confirm(files: Bound[], together: boolean, go: Go) {
    setProblem(null);
    try {
      const found = await checked(files, together);
      if (found.some(({ clash }) => clash)) setAsking({ files: found, go });
      else go(found);
    } catch (error) {
      setProblem(error as Error);
    }
  }

  /** A name that was left as it stood is agreed to. A new one may be taken as well. */
  async function choose({ files, go }: NonNullable<typeof asking>, entered: Entered) {
    const named = files.map((each, at) => ({
      ...each,
      dataset: entered.optional(`dataset${at}`) ?? each.dataset,
    }));
    const found = await checked(named, false);
    if (
      found.some(
        ({ clash, dataset }, at) => clash && (dataset !== files[at]?.dataset || !files[at].clash),
      )
    ) {
      setAsking({ files: found, go });
      throw new Error("That name is in use too. Import again to add to it, or type another.");
    }
    go(found);
  }

  const question = (
    <>
      <Problem error={problem} />
      {asking && (
        <FormDialog
          title="Add to a dataset that is in use?"
          submit="Import"
          action={(entered) => choose(asking, entered)}
          close={() => setAsking(undefined)}
        >
          <p>
            A dataset is one person's memory. If a file is someone else's, give it another dataset.
          </p>
          {asking.files.map(({ file, dataset, clash }, at) => (
            <Field
              key={at}
              label={`Dataset for ${file.name}`}
              name={`dataset${at}`}
              defaultValue={dataset}
              maxLength={256}
              required
              hint={`“${shownName(dataset)}” ${clash ?? "is new"}.`}
            />
          ))}
        </FormDialog>
      )}
    </>
  );
  return { confirm, question };
}
