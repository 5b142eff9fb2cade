/** The longest that the server reads a document. */
export const READING_MS = 120_000;

/** A Blob would take anything else too, and so store a path or "[object Object]" as the document. */
export function blobOf(file: Blob | Uint8Array | ArrayBuffer): Blob {
  if (file instanceof Blob) return file;
  if (file instanceof ArrayBuffer || ArrayBuffer.isView(file)) return new Blob([file as BlobPart]);
  throw new TypeError("A document must be a Blob or bytes, such as await openAsBlob(path) or new Blob([text])");
}
