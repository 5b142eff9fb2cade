import { useMutation } from "@tanstack/react-query";
import {
  type ComponentProps,
  type MouseEvent,
  type ReactNode,
  useId,
  useRef,
  useState,
} from "react";
import { readAgain } from "../api/client";
import { Problem } from "./states";

/** A change on the server. Whatever is on the screen is read again afterwards. */
function useChange<Input, Result>(change: (input: Input) => Promise<Result>) {
  // `isPending` is a render behind, which is too late for a key that repeats.
  const running = useRef(false);
  const mutation = useMutation({
    mutationFn: change,
    onSettled() {
      running.current = false;
      readAgain();
    },
  });
  function unlessRunning(input: Input) {
    if (running.current) return;
    running.current = true;
    mutation.mutate(input);
  }
  return { ...mutation, unlessRunning };
}

/** The first click's change may be over by the time of the second. */
export const endsDoubleClick = (event: MouseEvent) => event.detail > 1;

/** What a form holds. A blank field is undefined. */
export class Entered {
  private readonly data: FormData;

  constructor(readonly form: HTMLFormElement) {
    this.data = new FormData(form);
  }

  /** As it was typed: for passwords, and for text of several lines. */
  exact = (name: string) => String(this.data.get(name) ?? "");
  text = (name: string) => this.exact(name).trim();
  optional = (name: string) => this.text(name) || undefined;
  number = (name: string) => (this.text(name) ? Number(this.text(name)) : undefined);
  checked = (name: string) => this.data.has(name);
  all = (name: string) => this.data.getAll(name).map(String);
  time = (name: string) => (this.text(name) ? new Date(this.text(name)).toISOString() : undefined);

  object(name: string): Record<string, unknown> | undefined {
    if (!this.text(name)) return undefined;
    const label = (this.form.elements.namedItem(name) as HTMLInputElement).labels?.[0]?.textContent;
    let value: unknown;
    try {
      value = JSON.parse(this.text(name));
    } catch (error) {
      throw new Error(`${label}: is not valid JSON. ${(error as Error).message}`);
    }
    if (typeof value !== "object" || value === null || Array.isArray(value))
      throw new Error(`${label}: must be a JSON object, like {"team": "billing"}`);
    return value as Record<string, unknown>;
  }

  list(name: string, separator = ",") {
    const items = this.text(name).split(separator);
    return items.map((item) => item.trim()).filter(Boolean);
  }
}

/** A browser takes a space for an answer to a required field. */
function mustBeFilledIn(form: HTMLFormElement) {
  for (const field of form.querySelectorAll<HTMLInputElement>(":required:not([type=password])")) {
    if (!field.value.trim()) throw new Error(`${field.labels?.[0]?.textContent}: is blank`);
  }
}

export interface FormProps {
  /** The button's label. */
  submit: string;
  /** If it gives a string, that is shown beside the button until the next edit. */
  action: (entered: Entered) => Promise<unknown>;
  danger?: boolean;
  /** Whether it can be submitted again while its action runs. The action then keeps the order. */
  overlapping?: boolean;
  beside?: ReactNode;
  children?: ReactNode;
}

export function Form({ submit, action, danger, overlapping, beside, children }: FormProps) {
  const change = useChange(async (entered: Entered) => {
    mustBeFilledIn(entered.form);
    return action(entered);
  });
  const [edited, setEdited] = useState(false);
  return (
    <form
      className="stack"
      onChange={() => setEdited(true)}
      onSubmit={(event) => {
        event.preventDefault();
        setEdited(false);
        (overlapping ? change.mutate : change.unlessRunning)(new Entered(event.currentTarget));
      }}
    >
      {children}
      <Problem error={change.error} form={change.variables?.form} />
      <div className="row">
        <button
          type="submit"
          className={danger ? "danger" : "primary"}
          aria-busy={change.isPending}
          onClick={(event) => endsDoubleClick(event) && event.preventDefault()}
        >
          {submit}
        </button>
        {beside}
        <span role="status">{!edited && typeof change.data === "string" && change.data}</span>
      </div>
    </form>
  );
}

interface ActionProps {
  /** If it gives a string, that is shown beside the button. */
  action: () => Promise<unknown>;
  children: string;
}

export function Action({ action, children }: ActionProps) {
  const change = useChange<void, unknown>(action);
  return (
    <>
      <button
        type="button"
        aria-busy={change.isPending}
        onClick={(event) => endsDoubleClick(event) || change.unlessRunning()}
      >
        {children}
      </button>
      {typeof change.data === "string" && <span role="status">{change.data}</span>}
      <Problem error={change.error} />
    </>
  );
}

interface Labels {
  label: string;
  hint?: string;
}

type Linked = { id: string; "aria-describedby"?: string };

function Labelled({ label, hint, children }: Labels & { children: (to: Linked) => ReactNode }) {
  const id = useId();
  return (
    <div className="field">
      <label htmlFor={id}>{label}</label>
      {children({ id, "aria-describedby": hint && `${id}-hint` })}
      {hint && <small id={`${id}-hint`}>{hint}</small>}
    </div>
  );
}

export function Field({ label, hint, ...input }: Labels & ComponentProps<"input">) {
  return <Labelled {...{ label, hint }}>{(to) => <input {...to} {...input} />}</Labelled>;
}

export function Area({ label, hint, ...input }: Labels & ComponentProps<"textarea">) {
  return (
    <Labelled {...{ label, hint }}>{(to) => <textarea rows={3} {...to} {...input} />}</Labelled>
  );
}

/** Labels by value, or values that are their own labels. */
export type Options = Record<string, string> | string[];

export function Choice(props: Labels & ComponentProps<"select"> & { options: Options }) {
  const { label, hint, options, ...select } = props;
  const pairs = Array.isArray(options) ? options.map((v) => [v, v]) : Object.entries(options);
  return (
    <Labelled {...{ label, hint }}>
      {(to) => (
        <select {...to} {...select}>
          {pairs.map(([value, text]) => (
            <option key={value} value={value}>
              {text || "any"}
            </option>
          ))}
        </select>
      )}
    </Labelled>
  );
}

export function Check({ label, ...input }: { label: string } & ComponentProps<"input">) {
  return (
    <label className="check">
      <input type="checkbox" {...input} />
      {label}
    </label>
  );
}
