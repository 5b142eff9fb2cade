import { useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { answer, ON_DEMAND, queries, type Schemas, useRead } from "../api/client";
import { useDataset } from "../shell/context";
import { exactTimeOf, plural } from "../ui/format";
import { shownName } from "../ui/names";
import { Card } from "../ui/Page";
import { useParams } from "../ui/params";
import { Badge, Empty, Loaded } from "../ui/states";
import { plainly } from "../ui/wording";
import { AnswerCard } from "./AnswerCard";
import { PlaceLink } from "./places";
import { RecallForm, type RecallOptions, USUAL_BUDGET } from "./RecallForm";
import { RecallResult } from "./RecallResult";

function parsed(text?: string): RecallOptions | undefined {
  try {
    return text ? JSON.parse(text) : undefined;
  } catch {
    return undefined;
  }
}

interface Props {
  /** What is ticked until something has been asked. */
  include?: RecallOptions["include"];
  /** The thread that every query continues. */
  threadId?: string;
}

export function RecallTab({ include, threadId }: Props) {
  const { dataset, key, memory } = useDataset();
  const params = useParams();
  const asked = params.get("ask");
  const options = parsed(asked);
  // Each recall is logged and may call a model, so one runs only when it is asked for, or a
  // fact is edited on this page.
  const result = useQuery({
    queryKey: [ON_DEMAND, ...key, "recall", asked],
    queryFn: async () => {
      const body = { ...options, dataset, threadId: threadId ?? options?.threadId };
      const reply = await answer(memory.POST("/v1/memory/recall", { body }));
      queries.invalidateQueries({ queryKey: [...key, "recent"] });
      return reply;
    },
    enabled: Boolean(options),
    staleTime: Number.POSITIVE_INFINITY,
    gcTime: 0,
  });

  // The form is filled in anew when the URL brings a recall that was not asked in it, as Back does.
  const [submitted, setSubmitted] = useState<string>();
  const [form, setForm] = useState({ asked, key: 0 });
  if (form.asked !== asked) {
    setForm({ asked, key: asked && asked === submitted ? form.key : form.key + 1 });
    setSubmitted(undefined);
  }

  async function run(next: RecallOptions) {
    const ask = JSON.stringify(next);
    if (ask === asked) {
      await result.refetch();
    } else {
      setSubmitted(ask);
      params.set({ ask }, true);
    }
  }

  return (
    <>
      <div className="card">
        <RecallForm
          key={form.key}
          initial={options ?? { include, maxTokens: USUAL_BUDGET }}
          inThread={Boolean(threadId)}
          run={run}
        />
      </div>
      {options && (
        <Loaded query={result}>
          {(recall) => <RecallResult recall={recall} budget={options.maxTokens} />}
        </Loaded>
      )}
      {options?.query && (
        <AnswerCard
          key={asked}
          question={options.query}
          options={{ ...options, threadId: threadId ?? options.threadId }}
        />
      )}
      <Recent />
    </>
  );
}

function Recent() {
  const { dataset, key, memory } = useDataset();
  const params = { path: { dataset } };
  const read = () => memory.GET("/v1/memory/recall/datasets/{dataset}/recent", { params });
  return (
    <Card
      title="Recent recalls"
      lead="An app's query is kept only if the project's settings say so."
    >
      <Loaded query={useRead([...key, "recent"], read)}>
        {({ recalls }) =>
          recalls.length ? (
            recalls.map((recall) => (
              <Past key={`${recall.createdAt} ${recall.scopeId}`} {...recall} />
            ))
          ) : (
            <Empty>None yet.</Empty>
          )
        }
      </Loaded>
    </Card>
  );
}

function Past({ createdAt, query, tokenCount, injected, leftOut }: Schemas["RecentRecall"]) {
  const facts = [
    exactTimeOf(createdAt),
    tokenCount !== null && plural(tokenCount, "token"),
    `${injected.length} used, ${leftOut.length} left out`,
  ];
  return (
    <details>
      <summary>
        {query === null ? "(Query not kept)" : query || "(The profile)"}{" "}
        <span className="muted">{facts.filter(Boolean).join(" · ")}</span>
      </summary>
      <ul className="bullets">
        {[...injected, ...leftOut].map((item) => (
          <li key={item.id}>
            <Badge>{item.reason ? "left out" : "used"}</Badge>{" "}
            {item.text && <PlaceLink {...item}>{item.text}</PlaceLink>}{" "}
            {item.retracted && <Badge>since deleted or corrected</Badge>}
            <small>
              {[
                item.kind,
                item.dataset && `from ${shownName(item.dataset)}`,
                item.score?.toFixed(3),
                item.reason && plainly(item.reason),
              ]
                .filter(Boolean)
                .join(" · ")}
            </small>
          </li>
        ))}
      </ul>
    </details>
  );
}
