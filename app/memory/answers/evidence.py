"""The lines that an answer's searches have found, and the check of citations against them."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from uuid import UUID

from app.database.sessions import ReadSession
from app.memory.recall.context.lines import excerpt_line, fact_line
from app.memory.recall.schemas import RecalledFact
from app.memory.recall.service import Found, Reach
from app.memory.sources.citations import Basis, Citation, count_withdrawals, standing, still_stands
from app.memory.sources.notes import NOTES
from app.memory.sources.records import RECORDS
from app.text.recalled import PINNED, RECORD_STATES
from app.text.tokens import count_tokens

_CUT = re.compile(r"…|\.\.\.")
# A record has the last word, whatever its date.
_LAST = (float("inf"), 0)
_PLAIN_MARKS = str.maketrans("‘’“”–—", "''\"\"--")


@dataclass(frozen=True)
class Line:
    kind: str
    id: UUID
    # The name of the shared dataset that it is from.
    origin: str | None
    text: str
    # Facts come first, then excerpts by time and by their place in a thread or a document.
    order: tuple[float, int] = (float("-inf"), 0)
    # The messages that a fact was read from.
    sources: Sequence[UUID] = ()

    def has(self, quote: str) -> bool:
        """A quote may leave words out, with an ellipsis."""
        text, start = _plain(self.text), 0
        for part in _CUT.split(_plain(quote).strip("\"'")):
            if (start := text.find(part := part.strip(" .,"), start)) < 0:
                return False
            start += len(part)
        return True


@dataclass
class Evidence:
    # By the name of a shared dataset, and None for the user's own.
    dataset_ids: dict[str | None, UUID]
    bases: dict[str | None, Basis]
    # By the number that the model cites it by.
    lines: dict[str, Line] = field(default_factory=dict)
    tokens: int = 0

    @classmethod
    async def begin(cls, session: ReadSession, reach: Reach) -> "Evidence":
        assert reach.own
        ids: dict[str | None, UUID] = {name: each.id for name, each in reach.shared.items()}
        ids[None] = reach.own.id
        counts = {name: await count_withdrawals(session, each) for name, each in ids.items()}
        return cls(ids, {name: Basis(withdrawals=count) for name, count in counts.items()})

    async def add(self, session: ReadSession, found: Found) -> None:
        """Keeps the block's new lines, less any that have left memory since it was searched."""
        held = {(line.id, line.text) for line in self.lines.values()}
        new = [line for line in _lines_of(found) if (line.id, line.text) not in held]
        # An outdated excerpt quotes the words that took its place.
        successors = [i for each in found.candidates.successors.values() for i in each.source_ids]
        for origin in dict.fromkeys(line.origin for line in new):
            own = [line for line in new if line.origin == origin]
            ids = {*successors, *(i for line in own for i in (line.id, *line.sources))}
            versions = await standing(session, self.dataset_ids[origin], ids)
            self.bases[origin].versions = versions | self.bases[origin].versions
            for line in own:
                # The facts of a discarded turn last until its episode has been read again.
                is_said = not line.sources or any(each in versions for each in line.sources)
                if line.id in versions and is_said:
                    self.lines[str(len(self.lines) + 1)] = line
                    self.tokens += count_tokens(line.text)

    async def still_stands(self, session: ReadSession) -> bool:
        return all(
            [
                await still_stands(session, self.dataset_ids[origin], basis)
                for origin, basis in self.bases.items()
            ]
        )

    def shown(self) -> dict[str, str]:
        in_order = sorted(self.lines.items(), key=lambda pair: pair[1].order)
        return {number: line.text for number, line in in_order}

    def checked(self, cited: Sequence[tuple[str, str]]) -> tuple[list[Citation], int]:
        """The citations that hold, and how many do not."""
        distinct = dict.fromkeys(cited)
        kept = [
            Citation(
                kind=line.kind, id=line.id, dataset=line.origin, text=line.text, quote=quote or None
            )
            for number, quote in distinct
            if (line := self.lines.get(number)) and line.has(quote)
        ]
        return kept, len(distinct) - len(kept)


def _plain(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).translate(_PLAIN_MARKS).casefold().split())


def _lines_of(found: Found) -> Iterator[Line]:
    """The block's own lines. Its briefs are not among them, so no answer can cite one."""
    block, profile = found.choice.block, found.choice.block.profile
    stated = [fact for fact in block.facts if fact.fact_id not in block.implied]
    facts: dict[UUID, RecalledFact] = {fact.fact_id: fact for fact in (*profile.facts, *stated)}
    for fact in facts.values():
        text = fact_line(fact, block.mask).removeprefix("- ")
        yield Line("fact", fact.fact_id, fact.dataset, text, sources=fact.source_message_ids)
    for note, text in zip(profile.shown.notes, profile.lines.get(PINNED, ()), strict=True):
        order = note.created_at.timestamp(), 0
        yield Line(NOTES.kind, note.note_id, None, text.removeprefix("- "), order)
    records = zip(profile.shown.records, profile.lines.get(RECORD_STATES, ()), strict=True)
    for record, text in records:
        yield Line(RECORDS.kind, record.version_id, None, text.removeprefix("- "), _LAST)
    for each in block.excerpts:
        order = each.said_at.timestamp(), each.place[1] if each.place else 0
        order = _LAST if each.kind == RECORDS.kind else order
        yield Line(each.kind, each.id, each.origin, excerpt_line(each).removeprefix("- "), order)
