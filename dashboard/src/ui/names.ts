/** The API takes any name, so spaces that a page would hide are drawn. */
export const shownName = (name: string) =>
  name.replace(/^\s+|\s+$|\s{2,}/g, (spaces) => "␣".repeat(spaces.length));

/** Names that a reader would take for one have the same form. */
const plainForm = (name: string) =>
  name
    .normalize("NFKC")
    .replace(/\p{Cf}/gu, "")
    .replace(/\s+/g, " ")
    .trim()
    .toLowerCase();

/** A label for each id. Where a name is blank or like another, the start of the id is added. */
export function labelsOf(named: [id: string, name: string][]): Record<string, string> {
  const uses = new Map<string, number>();
  for (const [, name] of named) uses.set(plainForm(name), (uses.get(plainForm(name)) ?? 0) + 1);
  const label = (id: string, name: string) => {
    if (!plainForm(name)) return `Unnamed (${id.slice(0, 8)})`;
    return uses.get(plainForm(name)) === 1 ? name.trim() : `${name.trim()} (${id.slice(0, 8)})`;
  };
  return Object.fromEntries(named.map(([id, name]) => [id, label(id, name)]));
}

export function mustBeNew(name: string, others: string[], what: string) {
  if (!plainForm(name)) throw new Error(`The ${what} needs a name that can be seen.`);
  const taken = others.find((other) => plainForm(other) === plainForm(name));
  if (taken) throw new Error(`There is already a ${what} called “${shownName(taken)}”.`);
}
