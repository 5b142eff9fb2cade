"""Kills servers, workers and Postgres under concurrent writes, then checks that nothing is amiss.

uv run python -m benchmarks.faults --kills 100
"""

import argparse
import asyncio
import random
import signal
import sys
import time
from collections import Counter
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from typing import Any

import httpx2

from benchmarks import cluster
from benchmarks.fleet import Fleet, Node, citus_fleet, fleet, new_project, signal_postgres
from benchmarks.provider import Provider
from benchmarks.server import percentile
from benchmarks.traffic import WORDS, Traffic

_FAULTY_SHARE = 0.2
_SETTLE_SECONDS = 600
_OUTAGE_SECONDS = 120
_QUICK = {"MEMSHELF_JOB_LEASE_SECONDS": "3", "MEMSHELF_JOB_RETRY_SECONDS": "0.2"}
_UNFINISHED = """(SELECT 1 FROM jobs WHERE status IN ('pending', 'running') OR revive_at IS NOT NULL
    UNION ALL SELECT 1 FROM threads WHERE uncovered_since IS NOT NULL) work"""


@dataclass
class Report:
    happened: dict[str, object] = field(default_factory=dict)
    # Each must be zero.
    faults: Counter[str] = field(default_factory=Counter)


async def _kill(running: Fleet, kills: int, dice: random.Random) -> Counter[str]:
    """Whatever is killed is started again, as a supervisor would. The rest must cope unaided."""
    killed: Counter[str] = Counter()
    victims = [*running.nodes, None]
    for number in range(kills):
        if number % len(victims) == 0:
            dice.shuffle(victims)
        await asyncio.sleep(dice.uniform(0.5, 2.5))
        if node := victims[number % len(victims)]:
            node.kill()
            node.start()
        elif running.cluster is None:
            await cluster.cut_connections(running.url, dice)
        else:
            signal_postgres(running.cluster, signal.SIGKILL)
            await asyncio.sleep(dice.uniform(0.5, 2))
            await running.cluster.start()
        killed[node.command if node else "Postgres"] += 1
        for each in running.nodes:
            await each.ready()
    return killed


async def _node_outage(
    running: Fleet, commands: cluster.NodeCommands, http: httpx2.AsyncClient, dice: random.Random
) -> Counter[str]:
    """While a Citus node is stopped, a dataset elsewhere must work without one request failing.

    A server and the worker start during the outage, and the other server sees it begin.
    """
    first, second, worker = running.nodes
    key = await new_project(http, first, "bystander")
    faults: Counter[str] = Counter()

    async def call(node: Node, path: str, body: object) -> Any:
        reply = await http.post(f"{node.url}/v1{path}", json=body, headers=key)
        faults["requests failed beside a stopped node"] += not reply.is_success
        return reply.json()

    async def all_name(down: list[str] | None) -> bool:
        replies = [(await http.get(f"{node.url}/health")).json() for node in running.nodes]
        return all(reply.get("unreachableNodes") == down for reply in replies)

    async def has_episode() -> bool:
        path = f"{second.url}/v1/memory/episodic/datasets/bystander/episodes"
        return bool((await http.get(path, headers=key)).json().get("episodes"))

    async with commands.stopped(running.url, dice) as stopped:
        for node in (second, worker):
            node.kill()
            node.start()
        await asyncio.gather(second.ready(), worker.ready())
        faults["outages that /health missed"] += not await _comes_true(lambda: all_name([stopped]))
        for maker, writer in ((first, second), (second, first)):
            thread = (await call(maker, "/threads", {"dataset": "bystander"})).get("threadId")
            message = {"role": "user", "content": "I collect kites."}
            await call(writer, f"/memory/working/threads/{thread}/messages", message)
            await call(maker, "/memory/recall", {"dataset": "bystander", "query": "kites"})
        faults["jobs stalled beside a stopped node"] += not await _comes_true(has_episode)
    faults["recoveries that /health missed"] += not await _comes_true(lambda: all_name(None))
    return faults


async def _comes_true(check: Callable[[], Awaitable[bool]]) -> bool:
    deadline = time.monotonic() + _OUTAGE_SECONDS
    while not (is_true := await check()) and time.monotonic() < deadline:
        await asyncio.sleep(0.3)
    return is_true


async def _settle(running: Fleet) -> int:
    """Nothing is flushed: timers, leases and retries alone must finish the work."""
    deadline = time.monotonic() + _SETTLE_SECONDS
    while (left := await running.count(_UNFINISHED)) and time.monotonic() < deadline:
        await asyncio.sleep(0.3)
    return left


async def fault_run(
    *,
    kills: int,
    seed: int,
    pgbouncer: bool = False,
    citus: bool = False,
    add_worker: str | None = None,
    node_commands: cluster.NodeCommands | None = None,
) -> Report:
    dice, report = random.Random(seed), Report()
    provider = Provider(random.Random(seed), faulty=_FAULTY_SHARE, seconds=0.3)
    async with (
        provider.serving() as settings,
        citus_fleet(cluster.COORDINATOR or sys.exit(f"Set {cluster.SETTING}."))
        if citus
        else fleet(pgbouncer=pgbouncer) as running,
        AsyncExitStack() as stack,
        httpx2.AsyncClient(timeout=60, trust_env=False) as http,
    ):
        # All three boot at once, on an empty database.
        nodes = [running.start(name, **settings, **_QUICK) for name in ("serve", "serve", "worker")]
        await asyncio.gather(*(node.ready() for node in nodes))
        printed = sum(node.log.read_text().count("Shown only this once") for node in nodes)
        admins = await running.count("users")
        report.faults["first admins beyond one"] = abs(admins - 1) + abs(printed - 1)

        keys = {word: await new_project(http, nodes[0], word) for word in WORDS}
        traffic = Traffic(http, [node.url for node in nodes[:2]], keys)
        async with asyncio.TaskGroup() as clients:
            for word, dataset in traffic.ledgers:
                clients.create_task(traffic.write(word, dataset, random.Random(dice.random())))
            for word in WORDS:
                clients.create_task(traffic.read(word, random.Random(dice.random())))
            killed = await _kill(running, kills, dice)
            if node_commands:
                report.faults.update(await _node_outage(running, node_commands, http, dice))
                killed.update(["serve", "worker", "Citus node"])
            if add_worker:
                host, _, port = add_worker.rpartition(":")
                await stack.enter_async_context(cluster.on_node(running.url, host, int(port)))
                before, started = traffic.retried.total(), time.monotonic()
                shards = await cluster.add_and_rebalance(running.url, host, int(port))
                report.happened |= {
                    "shards on each worker after rebalancing": shards,
                    "seconds to rebalance": round(time.monotonic() - started),
                    "requests sent again while rebalancing": traffic.retried.total() - before,
                }
            traffic.stopping = True

        provider.faulty, provider.seconds = 0, 0
        report.faults["jobs stuck"] = await _settle(running)
        for name, query in {
            "jobs left failed": "jobs WHERE status = 'failed'",
            "messages with no vector": "messages WHERE embedding_model IS NULL",
        }.items():
            report.faults[name] = await running.count(query)
        for word, dataset in traffic.ledgers:
            report.faults.update(await traffic.compare(word, dataset))
        report.faults.update(traffic.faults)
        logs = "".join(node.log.read_text() for node in nodes)
        report.faults["log lines with message text"] = logs.count("I collect")
        report.happened |= {
            "kills": dict(killed),
            "provider faults": dict(provider.faults),
            "messages acknowledged": sum(len(each.messages) for each in traffic.ledgers.values()),
            "facts": sum(len(each.facts) for each in traffic.ledgers.values()),
            "jobs": await running.count("jobs"),
            "jobs tried more than once": await running.count("jobs WHERE attempts + deferrals > 1"),
            "jobs that ran out of attempts, and were revived": await running.count(
                "jobs WHERE revivals > 0"
            ),
            "requests sent again": dict(traffic.retried),
        }
        for reply, times in (("a success", traffic.success_ms), ("a 503", traffic.refusal_ms)):
            shares = [percentile(times or [0], share) for share in (50, 99, 100)]
            report.happened[f"ms to {reply}: p50, p99, most"] = shares
        if any(report.faults.values()):
            errors = [line for line in logs.splitlines() if '"exception"' in line]
            print(*errors[:20], sep="\n", file=sys.stderr)
    return report


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--pgbouncer", action="store_true", help="connect through it")
    parser.add_argument(
        "--citus", action="store_true", help=f"use the cluster at {cluster.SETTING}"
    )
    parser.add_argument("--add-worker", metavar="HOST:PORT", help="a spare node, to rebalance onto")
    parser.add_argument(
        "--stop-node", metavar="COMMAND", help="stops the node at {host} and {port}"
    )
    parser.add_argument("--start-node", metavar="COMMAND", help="starts that node again")
    options = vars(parser.parse_args())
    commands = options.pop("stop_node"), options.pop("start_node")
    if any(commands):
        if not (all(commands) and options["citus"]):
            parser.error("--stop-node and --start-node need each other, and --citus")
        options["node_commands"] = cluster.NodeCommands(*commands)
    report = asyncio.run(fault_run(**options))
    for name, value in (*report.happened.items(), *report.faults.items()):
        print(f"{name}: {value}")
    sys.exit(any(report.faults.values()))


if __name__ == "__main__":
    main()
