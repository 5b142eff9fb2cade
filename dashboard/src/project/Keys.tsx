import { useState } from "react";
import { answer, api, type Schemas, useRead } from "../api/client";
import { useProject } from "../shell/context";
import { Secret } from "../ui/Code";
import { Ask } from "../ui/dialogs";
import { count, timeOf } from "../ui/format";
import { Area, Check, type Entered, Field } from "../ui/forms";
import { shownName } from "../ui/names";
import { Page } from "../ui/Page";
import { Badge, Loaded } from "../ui/states";
import { Table } from "../ui/Table";

type Key = Schemas["ApiKeyRead"];

export function useKeys() {
  const { path, mayWrite } = useProject();
  const read = () => api.GET("/dashboard/api-keys", { params: { query: path } });
  return useRead([path, "keys"], read, { enabled: mayWrite });
}

function reachOf(key: Key) {
  const parts = [
    key.readOnly ? "Reads" : "Reads and writes",
    key.dataset === null ? "all datasets" : `only “${shownName(key.dataset)}”`,
    key.rateLimit && `at ${count(key.rateLimit)} requests a minute`,
    key.expiresAt && `until ${timeOf(key.expiresAt)}`,
  ];
  const shared = key.sharedDatasets.map((name) => `“${shownName(name)}”`).join(", ");
  return (
    <>
      {parts.filter(Boolean).join(" ")}
      {shared && <small>Also reads {shared}</small>}
    </>
  );
}

function stateOf({ revokedAt, expiresAt }: Key) {
  if (revokedAt) return "revoked";
  return expiresAt && Date.parse(expiresAt) <= Date.now() ? "expired" : "active";
}

const revoke = (keyId: string) =>
  answer(api.DELETE("/dashboard/api-keys/{keyId}", { params: { path: { keyId } } }));

export function Keys() {
  const { path } = useProject();
  const query = useKeys();
  const [created, setCreated] = useState<string>();

  async function create(entered: Entered) {
    const body = {
      ...path,
      name: entered.text("name"),
      readOnly: entered.checked("readOnly"),
      dataset: entered.optional("dataset"),
      sharedDatasets: entered.list("sharedDatasets", "\n"),
      expiresAt: entered.time("expiresAt"),
      rateLimit: entered.number("rateLimit"),
    };
    setCreated((await answer(api.POST("/dashboard/api-keys", { body }))).key);
  }

  return (
    <Page
      title="API keys"
      lead="A key lets an app or an agent use this project."
      actions={
        <Ask primary button="New key" title="New API key" submit="Create" action={create}>
          <Field label="Name" name="name" maxLength={100} required />
          <Check label="Read-only" name="readOnly" />
          <Field label="Only this dataset" name="dataset" hint="Blank for all of them." />
          <Area
            label="Shared datasets"
            name="sharedDatasets"
            rows={2}
            hint="One on each line. A key for one dataset may also recall from these and read their documents, but not change them."
          />
          <Field label="Expires" name="expiresAt" type="datetime-local" hint="Blank for never." />
          <Field
            label="Requests a minute"
            name="rateLimit"
            type="number"
            min={1}
            hint="Blank for the server's setting."
          />
        </Ask>
      }
    >
      {created && <Secret label="Your API key">{created}</Secret>}
      <Loaded query={query}>
        {({ apiKeys }) => (
          <Table
            label="API keys"
            rows={apiKeys}
            id={(key) => key.id}
            empty="This project has no keys yet."
            columns={{
              Name: (key) => key.name,
              Key: (key) => <code>{key.keyPreview}</code>,
              Reach: reachOf,
              "Last used": (key) => timeOf(key.lastUsedAt),
              State: (key) => <Badge>{stateOf(key)}</Badge>,
              Actions: (key) =>
                !key.revokedAt && (
                  <Ask
                    danger
                    button="Revoke"
                    title={`Revoke ${key.name}?`}
                    submit="Revoke"
                    action={() => revoke(key.id)}
                  >
                    <p>Whatever uses it is refused from its next request.</p>
                  </Ask>
                ),
            }}
          />
        )}
      </Loaded>
    </Page>
  );
}
