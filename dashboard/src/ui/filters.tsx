import { useEffect, useRef, useState } from "react";
import { Choice, Field, type Options } from "./forms";
import { useParams } from "./params";

const PAUSE_MS = 200;

type Paging = Record<string, null>;

const FIRST_PAGE: Paging = { cursor: null, offset: null };

/** Sets a parameter and goes back to the first page, by clearing those in `resets`. */
export function useFilter(name: string, resets = FIRST_PAGE) {
  const params = useParams();
  const set = (value?: string) => params.set({ [name]: value, ...resets }, true);
  return [params.get(name), set] as const;
}

/** The same, for a control that changes quickly: the parameter follows once it pauses. */
export function useSettledFilter(name: string, resets?: Paging) {
  const [value, set] = useFilter(name, resets);
  const [draft, setDraft] = useState(value);
  const timer = useRef<number | undefined>(undefined);
  useEffect(() => {
    if (timer.current === undefined) setDraft(value);
  }, [value]);
  useEffect(() => () => clearTimeout(timer.current), []);

  function change(next?: string) {
    setDraft(next);
    clearTimeout(timer.current);
    timer.current = window.setTimeout(() => {
      timer.current = undefined;
      set(next);
    }, PAUSE_MS);
  }
  return [draft, change] as const;
}

interface Props {
  name: string;
  label: string;
}

export function TextFilter(props: Props & { type?: string; resets?: Paging }) {
  const { name, label, type = "search", resets } = props;
  const [value = "", set] = useSettledFilter(name, resets);
  return <Field {...{ label, type, value }} onChange={(event) => set(event.target.value)} />;
}

export function ChoiceFilter({ name, label, options }: Props & { options: Options }) {
  const [value = "", set] = useFilter(name);
  return <Choice {...{ label, options, value }} onChange={(event) => set(event.target.value)} />;
}
