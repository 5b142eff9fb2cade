import { useState } from "react";
import { answer, type Schemas } from "../api/client";
import { useDataset } from "../shell/context";
import { plural } from "../ui/format";
import { Action } from "../ui/forms";
import { Card } from "../ui/Page";
import { Warnings } from "../ui/states";
import { Citations } from "./Citations";
import type { RecallOptions } from "./RecallForm";

/** It costs tokens, so it runs only when its button is pressed. */
export function AnswerCard({ question, options }: { question: string; options: RecallOptions }) {
  const { dataset, memory } = useDataset();
  const [reply, setReply] = useState<Schemas["Answer"]>();

  async function ask() {
    const { query, briefs, maxTokens, include, ...filters } = options;
    const notes = include?.filter((extra) => extra === "notes");
    const body = { ...filters, include: notes, dataset, question };
    setReply(await answer(memory.POST("/v1/memory/answer", { body })));
  }

  const spent = reply && `${plural(reply.tokens.total, "token")} in ${plural(reply.calls, "call")}`;
  return (
    <Card title="Answer" lead={spent ?? "The language model can answer this query from memory."}>
      <div className="row">
        <Action action={ask}>Ask the model</Action>
      </div>
      {reply && (
        <>
          <Warnings of={reply.warnings} />
          {!reply.known && <p className="notice">Memory does not know.</p>}
          <p className="text" dir="auto">
            {reply.answer}
          </p>
          <Citations of={reply.citations} />
          <small>
            Searched for:{" "}
            {reply.searches
              .map(({ entity, query, from, to }) =>
                [entity, query, from && `from ${from}`, to && `to ${to}`].filter(Boolean).join(" "),
              )
              .join(" · ")}
          </small>
        </>
      )}
    </Card>
  );
}
