"""Seeded random walks through every way in, with erasures in between.

After each step nothing erased is in any table or block, nothing that was acknowledged is lost or
doubled, and each window is the history that its app holds. Every text has a word of its own.
"""

import json
import os
import random
import re
from collections import Counter
from dataclasses import dataclass, field
from itertools import count
from uuid import UUID

import pytest

from app.database.models import Base
from app.runtime import Caller
from app.transfer.importing.transcripts.following import store_gain
from tests.support import transcripts
from tests.support.mem0 import Mem0
from tests.support.service import working
from tests.transfer.uploading import upload

# For a longer search, set it to the number of walks.
WALKS = int(os.environ.get("ERASURE_WALKS", "2"))
STEPS = 45
WORD = re.compile(r"zq\d+x")
OWN_ROWS = " UNION ALL ".join(
    f"SELECT '{table.name}', t::text FROM {table.name} t JOIN datasets d ON d.id = t.dataset_id "
    "WHERE d.name = :name"
    for table in Base.metadata.tables.values()
    if "dataset_id" in table.columns and not table.name.endswith("_passages")
)


@dataclass
class Chat:
    key: str
    has_ids: bool
    history: list = field(default_factory=list)


class Walk:
    def __init__(self, api, seed, transcript):
        self.api, self.mem0, self.random = api, Mem0(api), random.Random(seed)
        self.numbers = count()
        self.chats = [Chat("plain", False), Chat("with-ids", True)]
        self.acknowledged, self.erased = set(), set()
        self.file, self.mem0_chat, self.exports = [], [], []
        self.transcript, self.turns, self.progress = transcript, [], (0, [])

    def message(self, role, chat=None, **fields):
        word = f"zq{next(self.numbers)}x"
        self.acknowledged.add(word)
        own_id = {"id": f"id-{word.strip('zqx')}"} if chat and chat.has_ids else {}
        text = f"I'm allergic to {word}." if role == "user" else f"Try {word}."
        return {"role": role, "content": text} | own_id | fields

    def exchange(self, chat=None):
        return [self.message("user", chat), self.message("assistant", chat)]

    async def record(self, chat, last=None):
        body = {"dataset": self.api.dataset, "thread": chat.key}
        messages = chat.history[-last:] if last else chat.history
        await self.api.call("POST", "/v1/memory/working/record", body | {"messages": messages})

    async def go_on(self, chat):
        chat.history += self.exchange(chat)
        await self.record(chat, self.random.choice([None, None, 6]))

    async def append(self, chat):
        new = self.exchange(chat)
        body = {"dataset": self.api.dataset, "key": chat.key}
        thread = (await self.api.send("POST", "/v1/threads", body)).json()["threadId"]
        await self.api.call("POST", working(thread, "/messages/batch"), {"messages": new}, 201)
        chat.history += new

    async def regenerate(self, chat):
        if chat.history:
            chat.history[-1] = self.message("assistant", chat)
            await self.record(chat)

    async def edit(self, chat):
        """Without ids, only the last question can be edited, and not the first."""
        if len(chat.history) < 4:
            return
        if chat.has_ids and not self.is_erased(old := self.random.choice(chat.history[:-2])):
            chat.history[chat.history.index(old)] = self.message(old["role"], id=old["id"])
            chat.history += self.exchange(chat)
        else:
            chat.history[-2:] = self.exchange(chat)
        await self.record(chat)

    async def import_file(self, _):
        self.file += [each | {"conversation": "file"} for each in self.exchange()]
        await upload(self.api, "".join(f"{json.dumps(m)}\n" for m in self.file), "chat.jsonl")

    async def export(self, _):
        self.exports.append(await self.api.export() | {"exportedAt": "2024-01-01T00:00:00Z"})

    async def import_export(self, _):
        if self.exports:
            await upload(self.api, self.random.choice(self.exports))

    async def add_through_mem0(self, _):
        self.mem0_chat += self.exchange()
        await self.mem0.add(self.mem0_chat, user_id=self.api.dataset)

    async def finish_an_agent_s_turn(self, _):
        said = (each["content"] for each in self.exchange())
        self.turns.append(transcripts.cursor(len(self.turns), *said))
        self.transcript.write_text(transcripts.as_text(*self.turns))
        caller = Caller(UUID(self.api.project_id), "api")
        # Now and then the hook has lost its place.
        progress = self.random.choice([self.progress, (0, [])])
        runtime = self.api.service.runtime
        gain = await store_gain(runtime, caller, self.api.dataset, self.transcript, *progress)
        self.progress = gain.offset, gain.recorded

    async def correct_a_fact(self, _):
        await self.api.flush()
        if facts := sorted(await self.api.facts(), key=lambda fact: fact["object"]):
            path = self.api.path("semantic", f"/facts/{self.random.choice(facts)['factId']}")
            await self.api.call("PATCH", path, {"confidence": 0.8})

    async def erase_a_message(self, _):
        threads = (await self.api.export())["threads"]
        stored = [(thread, message) for thread in threads for message in thread["messages"]]
        if stored:
            thread, gone = self.random.choice(sorted(stored, key=lambda pair: pair[1]["content"]))
            await self.api.call(
                "DELETE", working(thread["threadId"], f"/messages/{gone['messageId']}")
            )
            same = [m for m in thread["messages"] if "key" in gone and m.get("key") == gone["key"]]
            self.erased.update(WORD.findall(str([gone, same])))

    async def erase_a_thread(self, _):
        if threads := (await self.api.export())["threads"]:
            thread = self.random.choice(threads)
            await self.api.call("DELETE", f"/v1/threads/{thread['threadId']}")
            self.erased.update(WORD.findall(str(thread["messages"])))

    async def delete_a_memory(self, _):
        if memories := (await self.mem0.list({"user_id": self.api.dataset}))["results"]:
            gone = self.random.choice(sorted(memories, key=lambda each: each["memory"]))
            await self.mem0.call("DELETE", f"/v1/memories/{gone['id']}/")
            self.erased.update(WORD.findall(gone["memory"]))

    def is_erased(self, message):
        return not self.erased.isdisjoint(WORD.findall(message["content"]))

    async def check(self):
        await self.api.service.runtime.flush_logs()
        rows = await self.api.service.sql(OWN_ROWS, name=self.api.dataset)
        assert {(t, w) for t, row in rows for w in WORD.findall(row) if w in self.erased} == set()
        sources = (row for table, row in rows if table in ("messages", "notes"))
        stored = Counter(word for row in sources for word in set(WORD.findall(row)))
        assert stored == dict.fromkeys(self.acknowledged - self.erased, 1)
        block = await self.api.block("What am I allergic to?", include=["profile"])
        assert self.erased.isdisjoint(WORD.findall(block))
        for chat in self.chats:
            body = {"dataset": self.api.dataset, "thread": chat.key, "messageLimit": 100}
            window = await self.api.call("POST", "/v1/memory/working/window", body)
            held = [each["content"] for each in chat.history if not self.is_erased(each)]
            assert [each["content"] for each in window["messages"]] == held


STEP_WEIGHTS = {
    Walk.go_on: 6,
    Walk.append: 2,
    Walk.regenerate: 2,
    Walk.edit: 3,
    Walk.import_file: 2,
    Walk.export: 2,
    Walk.import_export: 2,
    Walk.add_through_mem0: 2,
    Walk.finish_an_agent_s_turn: 2,
    Walk.correct_a_fact: 1,
    Walk.erase_a_message: 5,
    Walk.erase_a_thread: 1,
    Walk.delete_a_memory: 1,
}


@pytest.mark.parametrize("seed", range(WALKS))
async def test_nothing_erased_returns_and_nothing_else_is_lost(bare_service, tmp_path, seed):
    walk = Walk(await bare_service.project(), seed, tmp_path / f"{transcripts.SESSION}.jsonl")
    for step in walk.random.choices(list(STEP_WEIGHTS), list(STEP_WEIGHTS.values()), k=STEPS):
        chat = walk.random.choice(walk.chats)
        await step(walk, chat)
        print(step.__name__, chat.key, WORD.findall(str(chat.history)), sorted(walk.erased))
        await walk.check()


async def test_a_transcript_does_not_bring_back_an_erased_dataset(bare_service, tmp_path):
    walk = Walk(await bare_service.project(), 0, tmp_path / f"{transcripts.SESSION}.jsonl")
    walk.random.choice = lambda options: options[0]
    await walk.finish_an_agent_s_turn(None)
    await walk.api.call("DELETE", walk.api.path("recall"))
    walk.erased |= walk.acknowledged
    await walk.finish_an_agent_s_turn(None)
    await walk.check()
