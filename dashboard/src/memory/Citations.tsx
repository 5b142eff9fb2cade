import type { Schemas } from "../api/client";
import { shownName } from "../ui/names";
import { Badge } from "../ui/states";
import { PlaceLink } from "./places";

export function Citations({ of }: { of: Schemas["Citation"][] }) {
  return (
    of.length > 0 && (
      <ul className="bullets" aria-label="Citations">
        {of.map(({ kind, id, dataset, text, quote }) => (
          <li key={`${id} ${text} ${quote}`}>
            <Badge>{kind}</Badge> <PlaceLink {...{ kind, id, dataset }}>{text}</PlaceLink>
            {quote && <small>“{quote}”</small>}
            {dataset && <small>From {shownName(dataset)}</small>}
          </li>
        ))}
      </ul>
    )
  );
}
