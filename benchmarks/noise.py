"""What a noisy project does to a server. Each noise fills a dataset, and then uses it hard."""

import asyncio
import json
import random
import socket
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

import numpy as np

from benchmarks.database import multiply, sql
from benchmarks.filler import Filler
from benchmarks.server import Memshelf

DATASET = "noisy"
_OURS = f"dataset_id = (SELECT id FROM datasets WHERE name = '{DATASET}')"
_WORDS = "the a my our we garden invoice train walked bought Lisbon piano river yesterday".split()  # noqa: SIM905
_dice = random.Random(1)


def sentence() -> str:
    return f"I {' '.join(_dice.choices(_WORDS, k=12))} {_dice.randrange(10**6)}."


def said(text: str, **more: str) -> dict[str, str]:
    return {"role": "user", "content": text, **more}


@dataclass
class Noisy:
    server: Memshelf
    database_url: str
    # Multiplies each noise's size. At 1, it would stall a server that did not keep tenants apart.
    scale: float
    seconds: float
    statuses: Counter[int]

    def times(self, usual: int) -> int:
        return max(1, round(usual * self.scale))

    def send(self, method: str, path: str, body: Any = None) -> None:
        self.statuses[self.server.http.request(method, path, json=body).status_code] += 1

    def recall(self, dataset: str = DATASET) -> None:
        self.send(
            "POST",
            "/v1/memory/recall",
            {"dataset": dataset, "query": "What did Speaker 7 buy in Lisbon?"},
        )

    def again_and_again(self, action: Callable[[], object]) -> None:
        deadline = time.monotonic() + self.seconds
        while time.monotonic() < deadline:
            action()

    def raw_request(self, method: str, path: str, body: Any = None) -> bytes:
        content = json.dumps(body) if body else ""
        key = self.server.http.headers["Authorization"]
        head = f"Host: localhost\r\nAuthorization: {key}\r\nContent-Length: {len(content)}"
        return f"{method} {path} HTTP/1.1\r\n{head}\r\n\r\n{content}".encode()

    @property
    def address(self) -> tuple[str, int]:
        return self.server.http.base_url.host, self.server.http.base_url.port or 80

    def fill(self, count: int) -> None:
        self.server.load("small", [said(sentence())])
        self.server.wait_until_searchable()
        [(model,)] = sql(self.database_url, "SELECT max(embedding_model) FROM message_passages")
        vectors = np.random.default_rng(1).standard_normal((1000, 384), np.float32) / 20
        Filler(self.database_url, [sentence() for _ in vectors], vectors, model).fill(
            {DATASET: count}
        )


# Each yields once, when it is set up and the timing can start.
Noise = Callable[[Noisy], Iterator[None]]


def many_speakers(noisy: Noisy) -> Iterator[None]:
    yield
    count = noisy.times(1000)
    for start in range(0, count, 1000):
        turns = [said(sentence(), name=f"Speaker {n}") for n in range(start, count)[:1000]]
        noisy.send("POST", f"{noisy.server.thread(DATASET)}/batch", {"messages": turns})
    noisy.again_and_again(noisy.recall)


def many_values(noisy: Noisy) -> Iterator[None]:
    def weigh() -> None:
        fact = {"subject": "user", "predicate": "weighs", "object": f"{_dice.random():.6f} kg"}
        noisy.send("POST", f"/v1/memory/semantic/datasets/{DATASET}/facts", fact)

    weigh()
    day = "now() - number * interval '1 hour'"
    dated = dict.fromkeys(("valid_at", "holds_at", "said_at"), day)
    multiply(
        noisy.database_url,
        "claims",
        noisy.times(2000),
        _OURS,
        object="number || ' kg'",
        fact_id="NULL",
        **dated,
    )
    weigh()
    yield
    noisy.again_and_again(weigh)


def huge_messages(noisy: Noisy) -> Iterator[None]:
    prose = " ".join(sentence() for _ in range(14_000))[:1_000_000]
    log = "".join(f"t={n};level=warn;id={_dice.getrandbits(64):x};" for n in range(30_000))
    accents = "a" + "\u0301\u0316\u20d0" * 30_000
    thread = noisy.server.thread(DATASET)
    yield
    for text in [prose, log[:1_000_000], accents] * noisy.times(1):
        noisy.send("POST", thread, said(text))
    noisy.send("POST", f"/v1/memory/recall/datasets/{DATASET}/flush", {"timeoutMs": 0})
    noisy.again_and_again(noisy.recall)


def stalled_exports(noisy: Noisy) -> Iterator[None]:
    noisy.fill(50_000)
    yield
    with ExitStack() as stack:
        for _ in range(noisy.times(3)):
            client = stack.enter_context(socket.create_connection(noisy.address))
            client.sendall(noisy.raw_request("GET", f"/v1/memory/recall/datasets/{DATASET}/export"))
        time.sleep(noisy.seconds)


def long_erasure(noisy: Noisy) -> Iterator[None]:
    url, count, thread = noisy.database_url, noisy.times(20_000), noisy.server.thread(DATASET)
    first = noisy.server.post(thread, said(sentence()))["messageId"]
    noisy.server.flush(DATASET)
    multiply(url, "messages", count, _OURS, sequence_number="1 + number")
    windows = {"start_sequence": "number * 100 - 98", "end_sequence": "number * 100 + 1"}
    multiply(url, "episodes", count // 100, _OURS, **windows)
    ends = f"last_sequence = {count + 1}, covered_sequence = {count + 1}"
    sql(url, f"UPDATE threads SET {ends} WHERE {_OURS}")
    yield
    with ThreadPoolExecutor(noisy.times(12) + 1) as clients:
        clients.submit(noisy.send, "DELETE", f"{thread}/{first}")
        for _ in range(noisy.times(12)):
            time.sleep(0.02)
            clients.submit(noisy.send, "POST", thread, said(sentence()))
        time.sleep(noisy.seconds)


def dataset_beyond_the_cache(noisy: Noisy) -> Iterator[None]:
    noisy.fill(noisy.times(60_000))
    some = sql(noisy.database_url, f"SELECT thread_id, id FROM messages WHERE {_OURS} LIMIT 1000")
    yield

    def round_of_three() -> None:
        noisy.recall()
        noisy.recall("small")
        noisy.send("DELETE", "/v1/memory/working/threads/{}/messages/{}".format(*some.pop()))

    noisy.recall()
    noisy.again_and_again(round_of_three)


def many_clients(noisy: Noisy) -> Iterator[None]:
    threads = [noisy.server.thread(f"{DATASET} {n}" if n else DATASET) for n in range(20)]
    recall = noisy.raw_request(
        "POST", "/v1/memory/recall", {"dataset": DATASET, "query": sentence()}
    )
    yield

    async def client(number: int) -> None:
        """On a bare socket, so that the clients themselves take little of the machine."""
        await asyncio.sleep(_dice.random())
        reader, writer = await asyncio.open_connection(*noisy.address)
        while time.monotonic() < deadline:
            append = noisy.raw_request("POST", threads[number % len(threads)], said(sentence()))
            writer.write(_dice.choice([append, recall]))
            head = (await reader.readuntil(b"\r\n\r\n")).lower()
            await reader.readexactly(int(head.partition(b"content-length:")[2].split()[0]))
            noisy.statuses[int(head.split()[1])] += 1
        writer.close()

    async def crowd() -> None:
        await asyncio.gather(*map(client, range(noisy.times(200))))

    deadline = time.monotonic() + noisy.seconds
    asyncio.run(crowd())


NOISES: dict[str, Noise] = {
    noise.__name__: noise
    for noise in (
        *(many_speakers, many_values, huge_messages, stalled_exports),
        *(long_erasure, dataset_beyond_the_cache, many_clients),
    )
}
