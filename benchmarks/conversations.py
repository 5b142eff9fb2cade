"""Reads conversations and their questions from a file in LoCoMo's layout."""

import re
from dataclasses import dataclass
from json import loads
from pathlib import Path
from typing import Any

from app.transfer.importing.assistants import locomo
from app.transfer.importing.fields import MessageReader
from app.transfer.importing.records import MessageRecord
from app.transfer.importing.times import TimeReader

CATEGORIES = {1: "multi-hop", 2: "temporal", 3: "open-domain", 4: "single-hop"}


@dataclass(frozen=True)
class Question:
    text: str
    answer: str
    evidence: frozenset[str]
    category: int

    def share_in(self, turn_ids: list[str]) -> float:
        return len(self.evidence.intersection(turn_ids)) / len(self.evidence)


@dataclass(frozen=True)
class Sample:
    name: str
    # Message bodies for the API, a list for each session. `metadata.diaId` names the turn.
    sessions: list[list[dict[str, Any]]]
    questions: list[Question]

    @property
    def turns(self) -> list[dict[str, Any]]:
        return [turn for session in self.sessions for turn in session]


def turn_id(turn: dict[str, Any]) -> str:
    return str(turn["metadata"]["diaId"])


def spoken(turn: dict[str, Any]) -> str:
    return f"{turn.get('name') or turn['role']}: {turn['content']}"


def read_samples(path: Path, every: int = 1) -> list[Sample]:
    samples = []
    for item in loads(path.read_text()):
        sessions: dict[str, list[dict[str, Any]]] = {}
        for record in locomo(MessageReader(TimeReader()), "sample", item):
            if not isinstance(record, MessageRecord):
                raise ValueError(record)
            body = record.body.model_dump(mode="json", by_alias=True, exclude_none=True)
            sessions.setdefault(record.conversation.key, []).append(body)
        questions = [
            Question(qa["question"], str(qa.get("answer")), frozenset(ids), qa["category"])
            for qa in item["qa"]
            if qa["category"] in CATEGORIES
            and (ids := re.findall(r"D\d+:\d+", str(qa["evidence"])))
        ]
        samples.append(Sample(item["sample_id"], list(sessions.values()), questions[::every]))
    return samples
