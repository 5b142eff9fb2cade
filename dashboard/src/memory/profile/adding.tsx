import type { ReactNode } from "react";
import { answer } from "../../api/client";
import { useDataset } from "../../shell/context";
import { Ask } from "../../ui/dialogs";
import { Field } from "../../ui/forms";
import { ObjectFields } from "../FactEditing";
import { FACTS, type Fact, USER } from "../facts";
import { CONSTRAINT, REQUEST } from "./predicates";

const OBJECT = { name: "object", maxLength: 500, required: true };

interface Adding {
  written: (fact: Fact) => Promise<void>;
}

interface Props extends Adding {
  button: string;
  title: string;
  /** Without one, the form has a field for it. */
  predicate?: string;
  children: ReactNode;
}

function AddToProfile({ predicate, written, ...ask }: Props) {
  const { dataset, memory } = useDataset();
  return (
    <Ask
      {...ask}
      submit="Add"
      action={async ({ text, checked }) => {
        const body = {
          subject: USER,
          predicate: predicate ?? text("predicate"),
          object: text("object"),
          objectIsEntity: checked("objectIsEntity"),
        };
        const { fact } = await answer(memory.POST(FACTS, { params: { path: { dataset } }, body }));
        await written(fact);
      }}
    />
  );
}

export function AddAboutUser(adding: Adding) {
  return (
    <AddToProfile {...adding} button="Add a fact" title="Add a fact about the user">
      <p>
        The profile takes what says who they are, such as “is named”, “lives in” or “works at”.
        Anything else, such as a taste, is kept under Facts.
      </p>
      <Field label="Predicate" name="predicate" placeholder="lives in" maxLength={200} required />
      <ObjectFields />
    </AddToProfile>
  );
}

export function AddConstraint(adding: Adding) {
  return (
    <AddToProfile
      {...adding}
      button="Add a constraint"
      title="Add a constraint"
      predicate={CONSTRAINT}
    >
      <Field
        label="Constraint"
        {...OBJECT}
        placeholder="Cannot climb stairs"
        hint="What any advice must respect."
      />
    </AddToProfile>
  );
}

export function AddRequest(adding: Adding) {
  return (
    <AddToProfile
      {...adding}
      button="Add a request"
      title="Add a standing request"
      predicate={REQUEST}
    >
      <Field
        label="Request"
        {...OBJECT}
        placeholder="Keep answers short"
        hint="How the user wants to be answered."
      />
    </AddToProfile>
  );
}
