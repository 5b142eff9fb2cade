export type OnWarning = (warning: string) => unknown;

const MOST_REMEMBERED = 1000;
const shown = new Set<string>();

/** A mistake in an option comes back with every call, so each text is logged once. */
export const warnOnce: OnWarning = (warning) => {
  if (shown.has(warning)) return;
  if (shown.size === MOST_REMEMBERED) shown.clear();
  shown.add(warning);
  console.warn(`Memshelf: ${warning}`);
};
