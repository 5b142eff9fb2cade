import { type ReactNode, useEffect, useId, useLayoutEffect, useRef, useState } from "react";
import { type Entered, endsDoubleClick, Field, Form, type FormProps } from "./forms";

interface DialogProps {
  title: string;
  close: () => void;
  side?: boolean;
  children: ReactNode;
}

export function Dialog({ title, close, side, children }: DialogProps) {
  const dialog = useRef<HTMLDialogElement>(null);
  const id = useId();
  useLayoutEffect(() => {
    const element = dialog.current;
    element?.showModal();
    // Closing it before it is removed gives the focus back to what opened it.
    return () => element?.close();
  }, []);
  return (
    <dialog
      ref={dialog}
      className={side ? "side" : undefined}
      aria-labelledby={id}
      onCancel={(event) => {
        event.preventDefault();
        event.stopPropagation();
        close();
      }}
      // A second Escape closes it without asking, even if `close` has chosen to keep it open.
      onClose={() => dialog.current?.open === false && dialog.current.showModal()}
    >
      <h2 id={id}>{title}</h2>
      {side && (
        <button type="button" className="close" onClick={() => close()}>
          Close
        </button>
      )}
      {children}
    </dialog>
  );
}

interface FormDialogProps extends Omit<FormProps, "action"> {
  title: string;
  action: (entered: Entered, signal: AbortSignal) => Promise<unknown>;
  /** Whether the signal stops the action. If not, the dialog stays until the action has ended. */
  cancellable?: boolean;
  /** Is given the action's result, if it has succeeded. */
  close: (result?: unknown) => void;
}

/** It closes once the form's action has succeeded. */
export function FormDialog({ title, action, cancellable, close, ...form }: FormDialogProps) {
  const [running, setRunning] = useState<AbortController>();
  useEffect(() => () => running?.abort(), [running]);
  const locked = Boolean(running) && !cancellable;
  const cancel = () => locked || close();

  async function run(entered: Entered) {
    const controller = new AbortController();
    setRunning(controller);
    close(await action(entered, controller.signal).finally(() => setRunning(undefined)));
  }

  return (
    <Dialog title={title} close={cancel}>
      <Form
        {...form}
        action={run}
        beside={
          <button type="button" disabled={locked} onClick={cancel}>
            Cancel
          </button>
        }
      />
    </Dialog>
  );
}

interface OpenerProps {
  /** The label of the button. */
  button: string;
  primary?: boolean;
  /** The dialog. If it closes with a string, that is shown beside the button. */
  children: (close: FormDialogProps["close"]) => ReactNode;
}

export function Opener({ button, primary, children }: OpenerProps) {
  const [{ open, result }, set] = useState<{ open?: boolean; result?: unknown }>({});
  return (
    <>
      <button
        type="button"
        className={primary ? "primary" : ""}
        onClick={(event) => endsDoubleClick(event) || set({ open: true })}
      >
        {button}
      </button>
      {typeof result === "string" && <span role="status">{result}</span>}
      {open && children((result) => set({ result }))}
    </>
  );
}

type AskProps = Omit<FormDialogProps, "close"> & Omit<OpenerProps, "children">;

/** A button that opens a form in a dialog. */
export function Ask({ button, primary, ...dialog }: AskProps) {
  return (
    <Opener {...{ button, primary }}>{(close) => <FormDialog {...dialog} close={close} />}</Opener>
  );
}

/** For what cannot be undone: the thing's name must be typed first. */
export function AskToDestroy({ name, action, children, ...ask }: AskProps & { name: string }) {
  // A name with line breaks or odd spaces must still be possible to type.
  const plain = (text: string) => text.replace(/[\s\p{Cc}]+/gu, " ").trim();
  return (
    <Ask
      {...ask}
      danger
      action={async (entered, signal) => {
        if (plain(entered.text("name")) !== plain(name))
          throw new Error("The name does not match.");
        await action(entered, signal);
      }}
    >
      {children}
      <Field label={`Type “${name}” to confirm`} name="name" autoComplete="off" />
    </Ask>
  );
}
