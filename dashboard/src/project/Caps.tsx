import { Link } from "react-router";
import { api, type Schemas, useRead } from "../api/client";
import { useProject } from "../shell/context";
import { count } from "../ui/format";
import { Card, Figures } from "../ui/Page";

const CAPS: Record<Schemas["CapUsage"]["cap"], { label: string; effect: string }> = {
  dailyTokens: {
    label: "Model tokens",
    effect: "Background work is waiting, and answers are refused. Writes and recall go on.",
  },
  dailyBriefTokens: { label: "Tokens for briefs", effect: "Briefs are not being refreshed." },
};

function useCaps() {
  const { path } = useProject();
  const read = () => api.GET("/dashboard/projects/{projectId}/usage/caps", { params: { path } });
  return useRead([path, "caps"], read, { every: 30_000 }).data?.caps ?? [];
}

export function CapNotices() {
  const { project } = useProject();
  return useCaps()
    .filter(({ reached }) => reached)
    .map(({ cap, limit }) => (
      <p key={cap} role="status" className="notice">
        <span>
          {CAPS[cap].label} have reached today's cap of {count(limit ?? 0)}. {CAPS[cap].effect} It
          ends at midnight UTC, or when you{" "}
          <Link to={`/projects/${project.id}/settings`}>raise the cap</Link>.
        </span>
      </p>
    ));
}

export function CapsToday() {
  const figures = useCaps().map(({ cap, used, limit }) => [
    CAPS[cap].label,
    limit ? `${count(used)} of ${count(limit)}` : count(used),
  ]);
  return (
    <Card title="Daily caps" lead="What the language model has used since midnight UTC.">
      <Figures of={Object.fromEntries(figures)} />
    </Card>
  );
}
