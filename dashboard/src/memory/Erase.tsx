import { useQuery } from "@tanstack/react-query";
import { type ReactNode, useId } from "react";
import { ON_DEMAND, type Schemas } from "../api/client";
import { Dialog, FormDialog, Opener } from "../ui/dialogs";
import { plural } from "../ui/format";
import { Listed } from "../ui/Listed";
import { Loaded } from "../ui/states";

type Preview = Schemas["ErasurePreview"];

interface Props {
  title: string;
  preview: () => Promise<Preview>;
  erase: () => Promise<unknown>;
  /** What is destroyed, facts apart. */
  children: ReactNode;
}

/** A button that names the facts that would go, before it erases anything. */
export function Erase({ button = "Erase", ...props }: Props & { button?: string }) {
  return <Opener button={button}>{(close) => <Confirm {...props} close={close} />}</Opener>;
}

function Confirm({ title, preview, erase, children, close }: Props & { close: () => void }) {
  // A preview locks the dataset, so it is not repeated unasked.
  const query = useQuery({
    queryKey: [ON_DEMAND, "erasure", useId()],
    queryFn: preview,
    staleTime: Number.POSITIVE_INFINITY,
    gcTime: 0,
  });
  const shown = query.data;

  async function eraseAsShown() {
    const { data } = await query.refetch({ throwOnError: true });
    if (JSON.stringify(data) !== JSON.stringify(shown))
      throw new Error("Nothing was erased, because the facts have changed. Read them again.");
    await erase();
  }

  if (!shown) {
    return (
      <Dialog title={title} close={close}>
        <Loaded query={query}>{() => null}</Loaded>
        <div className="row">
          <button type="button" onClick={() => close()}>
            Cancel
          </button>
        </div>
      </Dialog>
    );
  }
  const { current, currentCount, others, otherCount, restored, restoredCount } = shown;
  return (
    <FormDialog danger title={title} submit="Erase" action={eraseAsShown} close={close}>
      {children}
      {!currentCount && !otherCount && <p>No fact goes with it.</p>}
      <Facts items={current} total={currentCount}>
        {plural(currentCount, "current fact goes", "current facts go")} with it:
      </Facts>
      <Facts items={others} total={otherCount}>
        {plural(otherCount, "past or future fact goes", "past or future facts go")} with it:
      </Facts>
      <Facts items={restored} total={restoredCount}>
        {plural(restoredCount, "fact becomes", "facts become")} current without it:
      </Facts>
    </FormDialog>
  );
}

function Facts({
  items,
  total,
  children,
}: {
  items: string[];
  total: number;
  children: ReactNode;
}) {
  return (
    total > 0 && (
      <div className="field">
        <strong>{children}</strong>
        <Listed items={items} total={total} />
      </div>
    )
  );
}
