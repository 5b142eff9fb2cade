export type OnError = (stage: "recall" | "write", error: unknown) => unknown;

const warn: OnError = (stage, error) => console.warn(`Memshelf's ${stage} failed, and the call went on:`, error);

/** A handler that itself fails must not fail the model call either. */
export async function report(onError: OnError = warn, ...[stage, error]: Parameters<OnError>): Promise<void> {
  try {
    await onError(stage, error);
  } catch (another) {
    warn(stage, another);
  }
}
