import { useState } from "react";
import { Link } from "react-router";
import { answer, api } from "../api/client";
import { ImportFile, ImportProgress, useImport } from "../memory/Importer";
import { useProject, useProjectLabels } from "../shell/context";
import { Code, Secret } from "../ui/Code";
import { plural } from "../ui/format";
import { Action, Choice, endsDoubleClick } from "../ui/forms";
import { Card, Page } from "../ui/Page";
import { Loaded } from "../ui/states";
import { DatasetTable, useDatasets } from "./Datasets";
import sample from "./sample.json";
import { snippets } from "./snippets";

export function Overview() {
  const { project, mayWrite } = useProject();
  const query = useDatasets({ limit: 5 });
  const label = useProjectLabels()[project.id] ?? project.name;
  const isEmpty = query.data?.total === 0;
  return (
    <Page title={label} lead={isEmpty ? "Nothing is remembered here yet." : project.description}>
      <Loaded query={query}>
        {({ datasets, total }) =>
          total > 0 && (
            <Card
              title="Recently active"
              actions={<Link to="datasets">{plural(total, "dataset")}</Link>}
            >
              <DatasetTable rows={datasets} empty="" />
            </Card>
          )
        }
      </Loaded>
      {mayWrite && query.data && (
        <div className="columns">
          <div className="stack">
            <Sample />
            <Card title="Bring your history">
              <ImportFile />
            </Card>
          </div>
          <Connect />
        </div>
      )}
    </Page>
  );
}

function Sample() {
  const importing = useImport("sample");
  const file = new File([JSON.stringify(sample)], "sample.json");
  return (
    <Card
      title="Try it on a sample"
      lead="Five short, made-up chats in which someone moves house, changes job and gets a cat. They go into the dataset “sample”."
    >
      <div className="row">
        <button
          type="button"
          className="primary"
          onClick={(event) =>
            endsDoubleClick(event) || importing.start([{ dataset: "sample", file }])
          }
        >
          Load the sample
        </button>
      </div>
      <ImportProgress imports={importing.imports} />
    </Card>
  );
}

function Connect() {
  const { path } = useProject();
  const [key, setKey] = useState<string>();
  const [language, setLanguage] = useState("curl");
  const code = snippets(location.origin, key ?? "YOUR_KEY");

  async function createKey() {
    const body = { name: "Getting started", ...path };
    setKey((await answer(api.POST("/dashboard/api-keys", { body }))).key);
  }

  return (
    <Card title="Connect your app" lead="Make a key, and it is filled into the snippet.">
      {key ? (
        <Secret label="Your API key">{key}</Secret>
      ) : (
        <div className="row">
          <Action action={createKey}>Create a key</Action>
        </div>
      )}
      <Choice
        label="Snippet for"
        options={Object.keys(code)}
        value={language}
        onChange={(event) => setLanguage(event.target.value)}
      />
      <Code label="Snippet">{code[language] ?? ""}</Code>
    </Card>
  );
}
