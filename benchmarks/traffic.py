"""A fault run's clients: writers that retry on any replica, and readers that look for leaks."""

import asyncio
import random
import time
from collections import Counter
from dataclasses import dataclass, field
from itertools import count
from typing import Any
from uuid import uuid4

import httpx2

from benchmarks.ledger import Ledger

# Each project has its own word, and both use the same dataset names.
WORDS = ("plums", "golf")
DATASETS = ("ana", "ben")

# Few enough that the same fact is often stated from two threads at once.
_THINGS = 40


@dataclass
class Traffic:
    http: httpx2.AsyncClient
    urls: list[str]
    keys: dict[str, dict[str, str]]
    ledgers: dict[tuple[str, str], Ledger] = field(
        default_factory=lambda: {(word, name): Ledger() for word in WORDS for name in DATASETS}
    )
    retried: Counter[str] = field(default_factory=Counter)
    faults: Counter[str] = field(
        default_factory=lambda: Counter(
            {"replies with another tenant's text": 0, "wrong statuses": 0}
        )
    )
    success_ms: list[float] = field(default_factory=list)
    refusal_ms: list[float] = field(default_factory=list)
    stopping: bool = False

    async def call(self, word: str, method: str, path: str, **options: Any) -> Any:
        """Until some replica answers, under one idempotency key."""
        headers = self.keys[word] | {"Idempotency-Key": str(uuid4())}
        while True:
            started = time.perf_counter()
            try:
                url = f"{random.choice(self.urls)}/v1{path}"
                reply = await self.http.request(method, url, headers=headers, **options)
            except httpx2.TransportError:
                self.retried["no reply"] += 1
            else:
                leaked = any(other in reply.text for other in WORDS if other != word)
                self.faults["replies with another tenant's text"] += leaked
                elapsed_ms = (time.perf_counter() - started) * 1000
                if reply.is_success:
                    self.success_ms.append(elapsed_ms)
                    return reply.json()
                self.retried[str(reply.status_code)] += 1
                if reply.status_code == 503:
                    self.refusal_ms.append(elapsed_ms)
                else:
                    self.faults["wrong statuses"] += 1
                    if reply.status_code < 500:
                        raise RuntimeError(f"{method} {path}: {reply.text}")
            await asyncio.sleep(0.2)

    async def write(self, word: str, dataset: str, dice: random.Random) -> None:
        """Two senders share each thread, so that their appends race."""
        numbers = count()

        async def send(thread: str) -> None:
            for _ in range(dice.randint(1, 8)):
                texts = [
                    f"I collect {word}{dice.randrange(_THINGS)}. This is message {next(numbers)}."
                    for _ in range(dice.choice([1, 1, 1, 3]))
                ]
                bodies = [{"role": "user", "content": text} for text in texts]
                path = f"/memory/working/threads/{thread}/messages"
                if len(bodies) == 1:
                    replies = [await self.call(word, "POST", path, json=bodies[0])]
                else:
                    batch = {"messages": bodies}
                    replies = (await self.call(word, "POST", f"{path}/batch", json=batch))[
                        "messages"
                    ]
                for reply, text in zip(replies, texts, strict=True):
                    self.ledgers[word, dataset].note(reply, text)
                await asyncio.sleep(dice.uniform(0, 0.8))

        while not self.stopping:
            thread = await self.call(word, "POST", "/threads", json={"dataset": dataset})
            await asyncio.gather(send(thread["threadId"]), send(thread["threadId"]))

    async def read(self, word: str, dice: random.Random) -> None:
        while not self.stopping:
            query = "collect " + " ".join(f"{each}{dice.randrange(_THINGS)}" for each in WORDS)
            include = ["raw", "messages", "episodes"]
            body = {"dataset": dice.choice(DATASETS), "query": query, "include": include}
            await self.call(word, "POST", "/memory/recall", json=body)
            await asyncio.sleep(0.5)

    async def listed(self, word: str, path: str, name: str, **params: Any) -> list[Any]:
        page = await self.call(word, "GET", path, params={"limit": 100} | params)
        if cursor := page.get("nextCursor"):
            return [
                *page[name],
                *await self.listed(word, path, name, **params | {"cursor": cursor}),
            ]
        return list(page[name])

    async def compare(self, word: str, dataset: str) -> Counter[str]:
        threads = {
            thread["threadId"]: await self.listed(
                word, f"/memory/working/threads/{thread['threadId']}/messages", "messages"
            )
            for thread in await self.listed(word, "/threads", "threads", dataset=dataset)
        }
        episodes = f"/memory/episodic/datasets/{dataset}/episodes"
        facts = f"/memory/semantic/datasets/{dataset}/facts"
        return self.ledgers[word, dataset].compare(
            threads,
            await self.listed(word, episodes, "episodes", status="all"),
            await self.listed(word, facts, "facts"),
        )
