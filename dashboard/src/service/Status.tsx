import { useQuery } from "@tanstack/react-query";
import { api } from "../api/client";
import { Backlog } from "../project/Backlog";
import { useStatus } from "../shell/context";
import { count, timeOf } from "../ui/format";
import { Card, Figures, Page } from "../ui/Page";
import { Badge, Loaded } from "../ui/states";
import { Table } from "../ui/Table";

const EVERY_MS = 5000;

export function Status() {
  const health = useQuery({
    queryKey: ["health"],
    queryFn: async () => (await api.GET("/health")).data?.status ?? "error",
    refetchInterval: EVERY_MS,
  });
  const status = useStatus(EVERY_MS);
  const database = health.isError ? "unknown" : (health.data ?? "checking");
  return (
    <Page title="Status" lead="For a fuller check, run memshelf doctor on the server.">
      <Figures
        of={{
          Server: <Badge>{health.isError ? "error" : "ok"}</Badge>,
          Database: <Badge>{database}</Badge>,
          ...(status.data && {
            Version: status.data.version,
            "Language model": status.data.languageModel ?? "None: the local extractor",
            Embedder: status.data.embedder ?? "None: words only",
          }),
        }}
      />
      <Loaded query={status}>
        {({ installation }) =>
          installation && (
            <>
              <Card title="Postgres">
                <Figures
                  of={{
                    Version: installation.postgresVersion,
                    Kind: installation.embedded ? "Embedded" : "At DATABASE_URL",
                    Connection: installation.behindPooler ? "Through a pooler" : "Direct",
                    Size: `${count(Math.round(installation.databaseBytes / 1e6))} MB`,
                  }}
                />
              </Card>
              <Card title="Processes">
                <Table
                  label="Processes"
                  rows={installation.processes}
                  id={(process) => `${process.host} ${process.pid} ${process.createdAt}`}
                  empty="None has reported in the last ten seconds."
                  numeric={["Process id", "Jobs at a time"]}
                  columns={{
                    Command: (process) => process.command,
                    Host: (process) => process.host,
                    Version: (process) => process.version,
                    Started: (process) => timeOf(process.createdAt),
                    "Process id": (process) => process.pid,
                    "Jobs at a time": (process) => process.workers,
                  }}
                />
              </Card>
              <Card title="Backlog of all projects">
                <Backlog kinds={installation.backlog} />
              </Card>
            </>
          )
        }
      </Loaded>
    </Page>
  );
}
