import type { Schemas } from "../api/client";
import { count, duration } from "../ui/format";
import { Table } from "../ui/Table";
import { workName } from "../ui/wording";

export function Backlog({ kinds }: { kinds: Schemas["KindBacklog"][] }) {
  return (
    <Table
      label="Backlog"
      rows={kinds}
      id={(row) => row.kind}
      empty="Nothing is waiting, and nothing has failed."
      numeric={["Waiting", "Running", "Failed", "Oldest"]}
      columns={{
        Kind: (row) => workName(row.kind),
        Waiting: (row) => count(row.pending),
        Running: (row) => count(row.running),
        Failed: (row) => count(row.failed),
        Oldest: (row) => (row.pending + row.running ? duration(row.oldestSeconds) : "–"),
      }}
    />
  );
}
