import { useState } from "react";
import { answer, api, type Schemas, useRead } from "../api/client";
import { useProject } from "../shell/context";
import { Secret } from "../ui/Code";
import { Ask } from "../ui/dialogs";
import { timeOf } from "../ui/format";
import { Action, Check, type Entered, Field } from "../ui/forms";
import { Page } from "../ui/Page";
import { Badge, Loaded } from "../ui/states";
import { Table } from "../ui/Table";
import { plainly } from "../ui/wording";

type Event = Schemas["WebhookRead"]["events"][number];

const ROUTE = "/dashboard/projects/{projectId}/webhooks";
const EVENTS: Event[] = ["episode.completed", "facts.changed", "job.failed", "cap.reached"];

export function Webhooks() {
  const { path } = useProject();
  const query = useRead([path, "webhooks"], () => api.GET(ROUTE, { params: { path } }));
  const [secret, setSecret] = useState<string>();
  const one = (webhookId: string) => ({ params: { path: { ...path, webhookId } } });

  async function create(entered: Entered) {
    const body = { url: entered.text("url"), events: entered.all("events") as Event[] };
    if (!body.events.length) throw new Error("Choose at least one event.");
    setSecret((await answer(api.POST(ROUTE, { params: { path }, body }))).secret);
  }

  return (
    <Page
      title="Webhooks"
      lead="Signed calls to your own URL. They carry ids, and never remembered text."
      actions={
        <Ask primary button="New webhook" title="New webhook" submit="Create" action={create}>
          <Field label="URL" name="url" type="url" required />
          {EVENTS.map((event) => (
            <Check key={event} label={event} name="events" value={event} defaultChecked />
          ))}
        </Ask>
      }
    >
      {secret && <Secret label="The signing secret">{secret}</Secret>}
      <Loaded query={query}>
        {({ webhooks }) => (
          <Table
            label="Webhooks"
            rows={webhooks}
            id={(webhook) => webhook.id}
            empty="This project has no webhooks."
            columns={{
              URL: (webhook) => webhook.url,
              Events: (webhook) => webhook.events.join(", "),
              "Last call": ({ lastAttemptAt, lastError }) => (
                <>
                  {timeOf(lastAttemptAt)}{" "}
                  {lastAttemptAt && <Badge>{lastError ? "failed" : "ok"}</Badge>}
                  <small>{lastError && plainly(lastError)}</small>
                </>
              ),
              Actions: ({ id }) => (
                <div className="row">
                  <Action action={() => answer(api.POST(`${ROUTE}/{webhookId}/ping`, one(id)))}>
                    Ping
                  </Action>
                  <Ask
                    danger
                    button="Delete"
                    title="Delete the webhook?"
                    submit="Delete"
                    action={() => answer(api.DELETE(`${ROUTE}/{webhookId}`, one(id)))}
                  >
                    <p>
                      Events that have not been sent to it yet are dropped, and its calls leave the
                      list of jobs.
                    </p>
                  </Ask>
                </div>
              ),
            }}
          />
        )}
      </Loaded>
    </Page>
  );
}
