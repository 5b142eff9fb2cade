import { csrfHeader, refusal, UNREACHABLE } from "./client";

export interface Following {
  onProgress?: (share: number) => void;
  signal?: AbortSignal;
}

/** Through XMLHttpRequest, as fetch cannot tell how much of a body has been sent. */
export async function upload<Reply>(
  method: "POST" | "PUT",
  url: string,
  file: Blob,
  { onProgress = () => {}, signal }: Following,
) {
  onProgress(0);
  await file
    .slice(0, 1)
    .arrayBuffer()
    .catch(() => {
      throw new Error("It cannot be read. If it is a folder, choose the files in it.");
    });
  return new Promise<Reply>((resolve, reject) => {
    signal?.throwIfAborted();
    const request = new XMLHttpRequest();
    signal?.addEventListener("abort", () => request.abort());
    request.onabort = () => reject(new Error("It was cancelled."));
    request.open(method, url);
    request.setRequestHeader(...csrfHeader());
    request.responseType = "json";
    request.upload.onprogress = (event) => onProgress(event.loaded / event.total);
    request.onerror = () => reject(new Error(UNREACHABLE));
    request.onload = () =>
      [200, 201].includes(request.status)
        ? resolve(request.response)
        : reject(refusal(request.status, request.response));
    request.send(file);
  });
}
