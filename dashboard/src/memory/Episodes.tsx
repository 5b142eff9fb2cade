import { Link } from "react-router";
import { answer, type Schemas, useRead } from "../api/client";
import { useDataset } from "../shell/context";
import { ChoiceFilter } from "../ui/filters";
import { plural, timeOf } from "../ui/format";
import { Action } from "../ui/forms";
import { useCursorPages } from "../ui/paging";
import { useParams } from "../ui/params";
import { Badge, Empty, Loaded } from "../ui/states";
import { plainly } from "../ui/wording";
import { PlaceLink } from "./places";
import { Rejections } from "./Rejections";

type Episode = Schemas["EpisodeRead"];

const STATUSES = ["all", "completed", "pending", "processing", "failed", "archived"];

export function Episodes({ every }: { every?: number }) {
  const { dataset, key, memory } = useDataset();
  const { get, link } = useParams();
  const { page, pager } = useCursorPages("episodes", 20);
  const status = (get("status") ?? "all") as Episode["status"];
  const query = { ...page, status, threadId: get("thread") };
  const params = { path: { dataset }, query };
  const read = () => memory.GET("/v1/memory/episodic/datasets/{dataset}/episodes", { params });
  const episodes = useRead([...key, "episodes", query], read, { keep: true, every });
  return (
    <>
      <div className="toolbar">
        <ChoiceFilter name="status" label="Status" options={STATUSES} />
        {query.threadId && (
          <Link to={link({ thread: null, cursor: null })}>
            One thread's. Show those of all threads
          </Link>
        )}
      </div>
      <Loaded query={episodes}>
        {({ episodes, total, nextCursor }) => (
          <>
            {episodes.map((episode) => (
              <EpisodeView key={episode.episodeId} episode={episode} />
            ))}
            {!episodes.length && <Empty>No episodes. One is made when a thread pauses.</Empty>}
            {pager(nextCursor, plural(total, "episode"))}
          </>
        )}
      </Loaded>
    </>
  );
}

function EpisodeView({ episode }: { episode: Episode }) {
  const { memory, mayWrite } = useDataset();
  const params = { path: { episodeId: episode.episodeId } };
  const retry = () =>
    answer(memory.POST("/v1/memory/episodic/episodes/{episodeId}/retry", { params }));
  return (
    <article className="card">
      <div className="ends">
        <span>
          <strong>{timeOf(episode.endedAt)}</strong> <Badge>{episode.status}</Badge>
        </span>
        <PlaceLink kind="episode" id={episode.episodeId}>
          {plural(episode.messageCount, "message")}
        </PlaceLink>
      </div>
      {episode.summary && <p className="text">{episode.summary}</p>}
      {!!episode.keyLearnings?.length && (
        <details>
          <summary>{plural(episode.keyLearnings.length, "key learning")}</summary>
          <ul className="bullets">
            {[...new Set(episode.keyLearnings)].map((learning) => (
              <li key={learning}>{learning}</li>
            ))}
          </ul>
        </details>
      )}
      {episode.rejections.length > 0 && <Rejections rejections={episode.rejections} />}
      {episode.error && <p className="notice bad">{plainly(episode.error)}</p>}
      {episode.status === "failed" && mayWrite && (
        <div className="row">
          <Action action={retry}>Retry</Action>
        </div>
      )}
    </article>
  );
}
