import { useState } from "react";
import { answer, ON_DEMAND, queries } from "../api/client";
import { useDataset } from "../shell/context";
import { Ask } from "../ui/dialogs";
import { Check, type Entered, Field } from "../ui/forms";
import { useParams } from "../ui/params";
import { FACTS, type Fact, USER } from "./facts";

const MAX_NAME = 200;
const MAX_VALUE = 500;

function initial(fact?: Fact) {
  const day = (time?: string | null) =>
    time
      ? new Date(Date.parse(time) + (fact?.utcOffset ?? 0) * 60_000).toISOString().slice(0, 10)
      : "";
  return {
    subject: fact?.subject ?? USER,
    predicate: fact?.predicate ?? "",
    object: fact?.object ?? "",
    validAt: day(fact?.validAt),
    validUntil: day(fact?.validUntil),
  };
}

/** A recall that is on the screen is made again, as it may hold the fact. */
const recallAgain = () => void queries.resetQueries({ queryKey: [ON_DEMAND] });

export function ObjectFields({ fact }: { fact?: Fact }) {
  const [isEntity, setIsEntity] = useState(fact?.objectIsEntity ?? true);
  return (
    <>
      <Field
        label="Object"
        name="object"
        defaultValue={fact?.object}
        placeholder="Oslo"
        maxLength={isEntity ? MAX_NAME : MAX_VALUE}
        required
      />
      <Check
        label="It is a person, place or thing, to be linked in the graph"
        name="objectIsEntity"
        checked={isEntity}
        onChange={(event) => setIsEntity(event.target.checked)}
      />
    </>
  );
}

function Fields({ fact }: { fact?: Fact }) {
  const was = initial(fact);
  const field = (name: keyof typeof was) => ({ name, defaultValue: was[name] });
  return (
    <>
      <Field label="Subject" {...field("subject")} required />
      <Field label="Predicate" {...field("predicate")} placeholder="lives in" required />
      <ObjectFields fact={fact} />
      <div className="fields">
        <Field label="True from" {...field("validAt")} type="date" required={Boolean(fact)} />
        <Field label="True until" {...field("validUntil")} type="date" />
      </div>
    </>
  );
}

export function AddFact() {
  const { dataset, memory } = useDataset();
  function add(entered: Entered) {
    const { text, optional } = entered;
    const triple = {
      subject: text("subject"),
      predicate: text("predicate"),
      object: text("object"),
      objectIsEntity: entered.checked("objectIsEntity"),
    };
    const body = { ...triple, validAt: optional("validAt"), validUntil: optional("validUntil") };
    return answer(memory.POST(FACTS, { params: { path: { dataset } }, body }));
  }
  return (
    <Ask button="Add a fact" title="Add a fact" submit="Add" action={add}>
      <Fields />
    </Ask>
  );
}

export function CorrectFact({ fact, done }: { fact: Fact; done?: (fact: Fact) => unknown }) {
  const { dataset, memory } = useDataset();
  const params = useParams();
  async function correct(entered: Entered) {
    // A date that was left alone keeps its time of day.
    const changed = Object.entries(initial(fact)).filter(
      ([name, was]) => entered.text(name) !== was,
    );
    const objectIsEntity = entered.checked("objectIsEntity");
    const body = {
      ...Object.fromEntries(changed.map(([name]) => [name, entered.text(name) || null])),
      ...(objectIsEntity !== fact.objectIsEntity && { objectIsEntity }),
    };
    if (!Object.keys(body).length) throw new Error("Nothing was changed.");
    const path = { dataset, factId: fact.factId };
    const reply = await answer(memory.PATCH(`${FACTS}/{factId}`, { params: { path }, body }));
    recallAgain();
    // If the old fact's details are open, they give way to the new one's.
    if (params.get("fact")) params.set({ fact: reply.fact.factId });
    await done?.(reply.fact);
  }
  return (
    <Ask button="Correct" title="Correct the fact" submit="Save" action={correct}>
      <p>The old one is marked as never true. For a change in the world, add a fact instead.</p>
      <Fields fact={fact} />
    </Ask>
  );
}

export function DeleteFact({ fact }: { fact: Fact }) {
  const { dataset, memory } = useDataset();
  const params = { path: { dataset, factId: fact.factId } };
  return (
    <Ask
      danger
      button="Delete"
      title="Delete the fact?"
      submit="Delete"
      action={() => answer(memory.DELETE(`${FACTS}/{factId}`, { params })).then(recallAgain)}
    >
      <p className="statement">{fact.statement}</p>
      <p>
        Recall stops giving it. To destroy its words too, erase the message that it came from. That
        takes the message's other facts with it, and names them first.
      </p>
    </Ask>
  );
}
