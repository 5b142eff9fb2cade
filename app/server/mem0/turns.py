"""Tells the new turns of a chat from those that an app sends again.

Mem0's API gives a turn no id, so its memory's id is made from its owners, its words and its place:
the turn before it, and how often that pair has come up in the chat. The memory keeps the id through
an update, and a deletion leaves it as a tombstone. Earlier turns do not count, because many apps
send only the latest ones.
"""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from uuid import UUID, uuid4, uuid5

from sqlalchemy import or_, select

from app.database.models import Note
from app.database.models.base import Json
from app.database.sessions import ReadSession
from app.database.statements import is_in
from app.kit.threads import by_size
from app.memory.sources.notes import REPEAT, content_hash
from app.memory.sources.tombstones import erased_among
from app.server.mem0.memories import IS_MEMORY, identity
from app.server.mem0.schemas import Add
from app.tenancy.datasets.service import DatasetRef

_NAMESPACE = UUID("6d656d73-6865-4c66-8000-6d656d307475")


@dataclass(frozen=True)
class Turn:
    role: str
    # Empty for the user's own words.
    speaker: str
    text: str
    # The texts of its memories. A long turn has several.
    pieces: list[str]
    # Its role, after a digest of the owners and options of its add.
    occasion: str
    # The `content_hash` of each piece, as it is the first time that it is said on such an occasion.
    hashes: list[str]

    def note_ids(self, turn_id: UUID) -> list[UUID]:
        return [uuid5(turn_id, str(n)) if n else turn_id for n in range(len(self.pieces))]


@dataclass
class Chat:
    # By the id that each is to have.
    new: dict[UUID, Turn] = field(default_factory=dict)
    # The memories of the turns that were sent before, and how many such turns have none any more.
    known: set[Note] = field(default_factory=set)
    gone: int = 0
    # Of the turns' hashes, those that no note has.
    unused_hashes: set[str] = field(default_factory=set)


async def match_turns(
    session: ReadSession, dataset: DatasetRef, owners: Json, body: Add, turns: Sequence[Turn]
) -> Chat:
    if not turns:
        return Chat()
    size = sum(len(turn.text) + 100 for turn in turns)
    places = await by_size(size, _Places, dataset.name, owners, body, turns)
    own = select(Note).where(Note.dataset_id == dataset.id, Note.copy_of.is_(None))
    hashes = {each for turn in turns for each in turn.hashes}
    same_words = (Note.scope == "global") & (Note.scope_id == "") & is_in(Note.content_hash, hashes)
    notes = (await session.scalars(own.where(or_(is_in(Note.id, places.ids), same_words)))).all()
    stored = _Stored(
        {note.id: note for note in notes},
        {note.content_hash: note for note in notes},
        await erased_among(session, dataset.id, places.ids),
        await session.scalar(own.where(IS_MEMORY).order_by(Note.number.desc()).limit(1)),
    )
    chat = Chat(unused_hashes=hashes - stored.by_hash.keys())
    if len(turns) == 1:
        matches = [_match_alone(turns[0], places.alone, stored, body)]
    else:
        matches = await by_size(size, _match_in_chat, turns, places, stored)
    for turn, match in zip(turns, matches, strict=True):
        if isinstance(match, UUID):
            chat.new[match] = turn
        else:
            chat.known.update(match)
            chat.gone += not match
    return chat


# The id for a new turn, or else the memories that are left of one that was sent before.
_Match = UUID | list[Note]


class _Places:
    """The ids that the turns of an add may be stored under."""

    def __init__(self, dataset: str, owners: Json, body: Add, turns: Sequence[Turn]) -> None:
        # From the dataset's name, which a restored export keeps, and not from its id.
        chat = uuid5(_NAMESPACE, identity(owners | {"dataset": dataset}))
        words = [content_hash(turn.text, f"{turn.role} {turn.speaker}") for turn in turns]
        moment = body.timestamp and body.timestamp.timestamp()
        # For the first turn, had it been the only one.
        self.alone = uuid5(chat, f"{words[0]} alone at {moment}")
        # The first turn has none before it, so the one after it tells its chat from others.
        pairs = [f"{words[0]} before {words[1:2]}"]
        pairs += [f"{after} after {before}" for before, after in pairwise(words)]
        times: Counter[str] = Counter()
        self.in_chat = []
        for pair in pairs:
            times[pair] += 1
            self.in_chat.append(uuid5(chat, f"{pair} {times[pair]}"))
        self.ids = {*turns[0].note_ids(self.alone)}
        for turn, place in zip(turns, self.in_chat, strict=True):
            self.ids.update(turn.note_ids(place), turn.note_ids(uuid5(place, turn.occasion)))


@dataclass(frozen=True)
class _Stored:
    by_id: Mapping[UUID, Note]
    by_hash: Mapping[str, Note]
    erased: Collection[UUID]
    # The dataset's newest memory.
    latest: Note | None

    def was_used(self, turn_id: UUID) -> bool:
        return turn_id in self.by_id or turn_id in self.erased

    def was_changed(self, turn_id: UUID) -> bool:
        """Whether its memory was deleted or updated."""
        note = self.by_id.get(turn_id)
        return note.updated_at > note.received_at if note else turn_id in self.erased

    def under(self, turn: Turn, turn_id: UUID) -> list[Note]:
        return [self.by_id[each] for each in turn.note_ids(turn_id) if each in self.by_id]

    def with_words_of(self, turn: Turn) -> list[Note]:
        return [self.by_hash[each] for each in turn.hashes if each in self.by_hash]

    def just_said(self, turn: Turn, turn_id: UUID) -> list[Note]:
        """Its memories, if nothing has been added since."""
        if not (self.latest and _is_of_occasion(self.latest, turn)):
            return []
        for notes in (self.under(turn, turn_id), self.with_words_of(turn)):
            if self.latest in notes and not self.was_changed(self.latest.id):
                return notes
        return [self.latest] if self.latest.content == turn.pieces[-1] else []


def _is_of_occasion(note: Note, turn: Turn) -> bool:
    return str((note.meta or {}).get(REPEAT)).startswith(turn.occasion)


def _match_alone(turn: Turn, place: UUID, stored: _Stored, body: Add) -> _Match:
    """One message is no chat history. It is said now, unless its timestamp shows otherwise."""
    if notes := stored.just_said(turn, place):
        return notes
    if (body.timestamp or not body.infer) and (notes := stored.with_words_of(turn)):
        return notes
    if body.timestamp and stored.was_changed(place):
        return stored.under(turn, place)
    return uuid5(place, uuid4().hex) if stored.was_used(place) else place


def _match_in_chat(turns: Sequence[Turn], places: _Places, stored: _Stored) -> list[_Match]:
    used = [*map(stored.was_used, places.in_chat), False, False]
    # A memory with a random id tells nothing of its place, so it is known by its words alone.
    unplaced = {note for note in stored.by_hash.values() if note.id.version != 5}
    if len(unplaced) < 2:  # one "Yes" in common does not make it the same chat
        unplaced.clear()

    def match(at: int, turn: Turn, place: UUID) -> _Match:
        if used[at]:
            note = stored.by_id.get(place)
            if note is None or stored.was_changed(place) or _is_of_occasion(note, turn):
                return stored.under(turn, place)
            # With other metadata or another timestamp, the same turn is another memory.
            place = uuid5(place, turn.occasion)
            return stored.under(turn, place) if stored.was_used(place) else place
        same_words = stored.with_words_of(turn)
        if unplaced.intersection(same_words):
            unplaced.difference_update(same_words)
            return same_words
        if at == 0:
            if notes := stored.just_said(turn, places.alone):
                return notes
            # The chat has grown from that one message. Two turns may be only its latest exchange.
            if stored.was_changed(places.alone) or (
                stored.was_used(places.alone) and len(turns) > 2
            ):
                return stored.under(turn, places.alone)
        # What follows it was sent before, so it was too, then behind a turn that is now left out.
        if used[at + 1] and (at == 0 or used[at + 2]):
            return same_words
        return place

    return [match(at, *pair) for at, pair in enumerate(zip(turns, places.in_chat, strict=True))]
