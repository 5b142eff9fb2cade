import { plural } from "./format";

/** The first of `total` items. */
export function Listed({ items, total }: { items: string[]; total: number }) {
  return (
    <ul className="bullets">
      {items.map((text, place) => (
        <li key={place} dir="auto">
          {text}
        </li>
      ))}
      {total > items.length && <li>and {plural(total - items.length, "other")}</li>}
    </ul>
  );
}
