/** Uploads belong to the browser's tab, so they go on and are remembered when a page is left. */

import { useSyncExternalStore } from "react";
import { Refusal, readAgain, type Schemas } from "../../api/client";

export interface Upload<Report = unknown> {
  id: number;
  /** Names the list that shows it. */
  list: string;
  /** The address of the page that has the list. */
  page: string;
  name: string;
  dataset: string;
  /** The share that has been uploaded, once its turn has come. */
  sent?: number;
  report?: Report;
  /** It has `issues` if it is the server's refusal. */
  failure?: { message: string; issues?: Schemas["Issue"][] };
  /** Whether its failure has been on the screen. */
  seen?: boolean;
}

export interface Sendable<Report> extends Pick<Upload, "name" | "dataset"> {
  send: (onProgress: (sent: number) => void) => Promise<Report>;
}

const STORAGE = "memshelf.uploads";
const NOT_SENT = "It was not sent, because the page was reloaded or closed. Drop it again.";
const CUT_OFF =
  "The page was reloaded or closed while it was being sent, so it may not be stored. Drop it again.";

export const isUnderWay = ({ report, failure }: Upload) => !report && !failure;

function remembered(): Upload[] {
  const kept: Upload[] = JSON.parse(sessionStorage.getItem(STORAGE) ?? "[]");
  sessionStorage.removeItem(STORAGE);
  return kept.map((each) =>
    isUnderWay(each)
      ? { ...each, failure: { message: each.sent === undefined ? NOT_SENT : CUT_OFF } }
      : each,
  );
}

let uploads = remembered();
let lastId = uploads.at(-1)?.id ?? 0;
let lastSending = Promise.resolve();
const listeners = new Set<() => void>();

addEventListener("beforeunload", (event) => uploads.some(isUnderWay) && event.preventDefault());
addEventListener("pagehide", () => sessionStorage.setItem(STORAGE, JSON.stringify(uploads)));

function set(next: Upload[]) {
  uploads = next;
  for (const listener of listeners) listener();
}

function subscribe(listener: () => void) {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

export const useAllUploads = () => useSyncExternalStore(subscribe, () => uploads);

export const update = (id: number, change: Partial<Upload>) =>
  set(uploads.map((each) => (each.id === id ? { ...each, ...change } : each)));

/** Drops the outcomes of those that have finished. */
export const forgetUploads = (which: (upload: Upload) => boolean = () => true) =>
  set(uploads.filter((each) => isUnderWay(each) || !which(each)));

/** Files are sent one after another, and one that fails does not stop the rest. */
export function useUploads<Report>(list: string) {
  const inList = (upload: Upload) => upload.list === list;

  function add(files: Sendable<Report>[]) {
    // The results of a batch that has finished make way for the next one's.
    if (!uploads.filter(inList).some(isUnderWay)) forgetUploads(inList);
    const page = location.pathname + location.search;
    for (const { send, ...file } of files) {
      const id = ++lastId;
      set([...uploads, { ...file, id, list, page }]);
      lastSending = lastSending
        .then(() => send((sent) => update(id, { sent })))
        .then(
          (report) => update(id, { report }),
          (error: Error) => {
            const issues = error instanceof Refusal ? error.issues : undefined;
            update(id, { failure: { message: error.message, issues } });
          },
        )
        .finally(readAgain);
    }
  }

  return { add, uploads: useAllUploads().filter(inList) as Upload<Report>[] };
}
