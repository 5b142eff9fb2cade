import { useNavigate } from "react-router";
import { answer } from "../api/client";
import { datasetApi, useDataset } from "../shell/context";
import { Ask, AskToDestroy } from "../ui/dialogs";
import { Card } from "../ui/Page";
import { ImportFile } from "./Importer";
import { forgetUploads } from "./uploads/queue";

const ROUTE = "/v1/memory/recall/datasets/{dataset}";

export function DataTab() {
  const { dataset, memory, mayWrite, project } = useDataset();
  const navigate = useNavigate();
  const params = { path: { dataset } };

  async function erase() {
    await answer(memory.DELETE(ROUTE, { params }));
    forgetUploads((upload) => upload.dataset === dataset);
    await navigate(`/projects/${project.id}/datasets`);
  }

  async function download() {
    const link = document.createElement("a");
    link.href = `${datasetApi(project.id, dataset)}/export`;
    link.download = `${dataset}.json`;
    link.click();
  }

  return (
    <div className="columns">
      <div className="stack">
        <Card
          title="Export"
          lead="Everything in it, history included, as JSON that import takes back."
        >
          <div className="row">
            <Ask button="Export" title="Export the dataset?" submit="Download" action={download}>
              <p>
                The file holds every message and document in full. The audit log records that you
                took it.
              </p>
            </Ask>
          </div>
        </Card>
        {mayWrite && (
          <>
            <Card
              title="Read it again"
              lead="Extracts facts anew, as after adding a language model."
            >
              <div className="row">
                <Ask
                  button="Reprocess"
                  title="Reprocess the dataset?"
                  submit="Reprocess"
                  action={() => answer(memory.POST(`${ROUTE}/reprocess`, { params }))}
                >
                  <p>Corrections and deletions survive. A paid model is called for each episode.</p>
                </Ask>
              </div>
            </Card>
            <Card
              title="Erase"
              lead="Destroys its messages, episodes, facts, entities, notes, documents and records."
            >
              <div className="row">
                <AskToDestroy
                  button="Erase dataset"
                  title="Erase the dataset?"
                  submit="Erase for good"
                  name={dataset}
                  action={erase}
                >
                  <p>This cannot be undone.</p>
                </AskToDestroy>
              </div>
            </Card>
          </>
        )}
      </div>
      {mayWrite && (
        <Card title="Import" lead="What is already here is not imported twice.">
          <ImportFile dataset={dataset} />
        </Card>
      )}
    </div>
  );
}
