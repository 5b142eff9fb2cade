"""What must hold while one node of a Citus cluster is down, on a real cluster or a stand-in."""

from uuid import uuid4

from app.tenancy.datasets import service as datasets
from tests.support.service import eventually, running_service, working

_PORT = """SELECT nodeport FROM datasets, pg_dist_placement JOIN pg_dist_node USING (groupid)
    WHERE name = :name AND shardid = get_shard_id_for_distribution_column('messages', id)"""


async def health(service):
    reply = await service.http.get("/health")
    return reply.status_code == 200 and reply.json()


async def assert_outage_is_contained(url, stopped, caplog):
    """`stopped(port)` is a context in which that node is down. It yields the node's name, and
    a function that starts it again."""
    async with running_service(url, workers=False, embedder="none") as service:
        api, places = await service.project(episodic={"autoEpisodeIntervalMs": 1000}), {}
        while len(places) < 2:
            thread = await api.thread(dataset=(name := uuid4().hex))
            await api.add(thread, "I keep bees")
            places[(await service.sql(_PORT, name=name))[0][0]] = name, thread
        (port, (lost, lost_thread)), (_, (api.dataset, thread)) = places.items()
    datasets._thread_datasets.clear()

    async with (
        stopped(port) as (node, restart),
        running_service(url, embedder="none") as api.service,
    ):
        assert await health(api.service) == {
            "status": "degraded",
            "services": {"postgres": "ok"},
            "unreachableNodes": [node],
        }
        assert (await api.service.http.get("/health/ready")).status_code == 200
        assert "nodes_down 1.0" in (await api.service.http.get("/metrics")).text
        await api.service.operator("GET", "/dashboard/status")

        await api.add(thread, "I play the oboe")

        async def is_read():  # by the timer and the queue alone
            return await api.triples() == ["user keeps bees", "user plays the oboe"]

        await eventually(is_read, 30)
        assert "oboe" in await api.block("What do I play?")
        assert len((await api.get("/v1/threads", dataset=api.dataset))["threads"]) == 1
        assert await api.jobs(dataset=api.dataset)
        [episode, *_] = await api.episodes()
        await api.get(f"/v1/memory/episodic/episodes/{episode['episodeId']}")
        for number in range(6):
            new = {"dataset": f"new {number}"}
            await api.call("POST", "/v1/threads", new, 201, headers={"Idempotency-Key": "once"})

        said = {"role": "user", "content": "I row"}
        for path, body in (
            (working(lost_thread, "/messages"), said),
            (working(uuid4(), "/messages"), said),
            ("/v1/memory/working/record", {"dataset": lost, "thread": "chat", "messages": [said]}),
            ("/v1/memory/recall", {"dataset": lost, "query": "bees"}),
        ):
            assert node in (await api.call("POST", path, body, 503))["error"]

        await restart()
        await eventually(lambda: not api.service.runtime.db.nodes.down)
        assert await health(api.service) == {"status": "ok", "services": {"postgres": "ok"}}
        await eventually(lambda: api.facts(lost))
        assert len((await api.get("/v1/threads", dataset=lost))["threads"]) == 1
    assert [record.getMessage() for record in caplog.records if record.name.startswith("app")] == [
        f"The Citus node {node} cannot be reached. Its datasets are unavailable",
        f"The Citus node {node} can be reached again",
    ]
