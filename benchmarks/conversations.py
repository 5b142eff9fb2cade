"""Reads conversations and their questions: a file in LoCoMo's layout, or a folder in BEAM's."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from json import loads
from pathlib import Path
from typing import Any

from app.transfer.importing.assistants import locomo
from app.transfer.importing.fields import MessageReader
from app.transfer.importing.records import MessageRecord
from app.transfer.importing.times import TimeReader

CATEGORIES = {1: "multi-hop", 2: "temporal", 3: "open-domain", 4: "single-hop"}
# BEAM's generator left these at the ends of turns.
_MARKER = re.compile(r"\s*->->[^\n]*$")


@dataclass(frozen=True)
class Question:
    text: str
    answer: str
    evidence: frozenset[str]
    category: str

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


def read_samples(path: Path, every: int = 1, *, without_evidence: bool = False) -> list[Sample]:
    """`without_evidence` keeps BEAM's questions that no turn answers."""
    if path.is_dir():
        chats = sorted(path.glob("*/chat.json"), key=lambda chat: chat.parent.name.zfill(9))
        return [_read_beam(chat.parent, every, without_evidence) for chat in chats]
    samples = []
    for item in loads(path.read_text()):
        sessions: dict[str, list[dict[str, Any]]] = {}
        for record in locomo(MessageReader(TimeReader()), "sample", item):
            if not isinstance(record, MessageRecord):
                raise ValueError(record)
            body = record.body.model_dump(mode="json", by_alias=True, exclude_none=True)
            sessions.setdefault(record.conversation.key, []).append(body)
        questions = [
            Question(
                qa["question"], str(qa.get("answer")), frozenset(ids), CATEGORIES[qa["category"]]
            )
            for qa in item["qa"]
            if qa["category"] in CATEGORIES
            and (ids := re.findall(r"D\d+:\d+", str(qa["evidence"])))
        ]
        samples.append(Sample(item["sample_id"], list(sessions.values()), questions[::every]))
    return samples


def _read_beam(folder: Path, every: int, without_evidence: bool) -> Sample:
    sessions, day = [], datetime(2024, 1, 1, tzinfo=UTC)
    for batch in loads((folder / "chat.json").read_text()):
        turns = [turn for exchange in batch["turns"] for turn in exchange]
        if anchor := turns[0].get("time_anchor"):
            day = datetime.strptime(anchor, "%B-%d-%Y").replace(tzinfo=UTC)
        sessions.append(
            [
                {
                    "role": turn["role"],
                    "content": _MARKER.sub("", turn["content"]),
                    "createdAt": (day + timedelta(minutes=place)).isoformat(),
                    "metadata": {"diaId": str(turn["id"])},
                }
                for place, turn in enumerate(turns)
            ]
        )
    questions = [
        Question(qa["question"], "\n".join(qa["rubric"]), frozenset(ids), category)
        for category, asked in loads((folder / "probing_questions.json").read_text()).items()
        for qa in asked
        if (ids := re.findall(r"(?<!\w)\d+", str(qa.get("source_chat_ids")))) or without_evidence
    ]
    return Sample(f"beam-{folder.name}", sessions, questions[::every])
