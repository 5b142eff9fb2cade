"""Decides which of the ranked messages and facts the query needs. The rest stay out of the block.

Something always ranks first, so this goes by `closeness`, which is on the scale of a cosine
whatever the dataset holds. What users told of themselves is the likeliest to be wanted and the
hardest to match ("near me", "we moved to Leeds"), so it has the lowest bar.
"""

import math
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple
from uuid import UUID

from app.memory.notes.search import FoundNotes
from app.memory.recall.query.needs import Need
from app.memory.recall.query.understanding import Search
from app.memory.recall.ranking.messages import from_share
from app.memory.recall.ranking.questions import Asks
from app.memory.recall.retrieval.best_passages import FoundPassage
from app.memory.recall.retrieval.loading import FoundMessage
from app.memory.recall.schemas import RecalledFact
from app.search.query import Hit
from app.text.mood import has_statement


class _Bars(NamedTuple):
    """The least closeness for each kind of line."""

    fact: float
    # A turn in which users tell of themselves, or answer a question.
    personal: float
    # Any other turn of theirs that states something.
    statement: float
    # A request, a pasted page or a reply.
    other: float


_FOR_TASKS = _Bars(fact=0.3, personal=0.3, statement=0.42, other=0.72)
_FOR_QUESTIONS = _Bars(fact=0.22, personal=0.2, statement=0.33, other=0.48)
_BARS = {
    Need.TASK: _FOR_TASKS,
    Need.BACKGROUND: _Bars(fact=0.35, personal=0.42, statement=0.4, other=0.4),
    Need.CLOSE_MATCH: _Bars(fact=0.6, personal=0.62, statement=0.62, other=0.62),
}
# A coding agent saves many notes. These are in their score, of meaning and words together.
_NOTE_BARS = {Need.BACKGROUND: 0.28, Need.CLOSE_MATCH: 0.42}
LEAST_OF_A_FACT = _FOR_QUESTIONS.fact
_SHORT_CHARS = 400
_WELL = 0.35
# For the replies, if the question is about what the assistant said.
_REPLY = 0.22
_PASSAGE_FOR_TASKS = 0.33
# Once something matches well, what is this far behind it adds nothing. The first is in closeness,
# and the second in the standard scores of the ranking.
_GAP = 0.3
_SCORE_GAP = 5.0
# What is this close is wanted, whatever is closer still.
_CLOSE = 0.45
_WIDER_FOR_OVERVIEWS = 1.5
# Of lines that match only loosely, so many are offered in case one is the answer.
_LOOSE = 0.3
_LOOSE_FACTS = 4
_LOOSE_MESSAGES = 12
# And so many turns of any kind, if none has passed its bar.
_LAST_RESORT = 2


def needed(
    search: Search,
    messages: Sequence[FoundMessage],
    notes: FoundNotes,
    facts: Sequence[RecalledFact],
    passages: Sequence[FoundPassage],
    hits: Mapping[UUID, Hit],
) -> set[UUID]:
    if search.need is Need.NOTHING:
        return set()
    # A note was saved on purpose, and has passed the project's own threshold.
    is_task = search.need in _BARS
    found = {note.id for note in notes.notes if not (is_task and note.id in notes.loose)}
    if search.need in _NOTE_BARS and search.query.vector is not None:
        close = {each for each in found if hits[each].score >= _NOTE_BARS[search.need]}
        found = close | {new for old, new in notes.contradictions if old in close}
    least = _PASSAGE_FOR_TASKS if is_task else -1
    found |= {each.id for each in passages if hits[each.id].signals["closeness"] >= least}
    if search.intent.about_me:
        return found | {fact.fact_id for fact in facts}
    if search.query.is_misread and not is_task:
        # Their meaning cannot be weighed, and facts are short, so they fill what room is left.
        found |= {fact.fact_id for fact in facts}
    bars = _BARS.get(search.need, _FOR_QUESTIONS)
    return found | _messages(search, messages, hits, bars) | _facts(search, facts, hits, bars)


def closest(ids: Collection[UUID], hits: Mapping[UUID, Hit]) -> UUID | None:
    """The one that matches best, if it matches well. A message goes before the fact from it."""

    def closeness(row_id: UUID) -> float:
        signals = hits[row_id].signals
        is_fact = "anchor" in signals
        return signals.get("closeness", signals.get("meaning", 0)) - _WELL / 2 * is_fact

    return max((each for each in ids if closeness(each) >= _WELL), key=closeness, default=None)


def _messages(
    search: Search, messages: Sequence[FoundMessage], hits: Mapping[UUID, Hit], bars: _Bars
) -> set[UUID]:
    asks_of_replies = search.need not in _BARS and Asks.of(search.query.text).of_the_assistant

    def is_close(message: FoundMessage) -> bool:
        signals = hits[message.id].signals
        is_personal = message.themes or message.name or signals.get("answer")
        if message.role == "user" and is_personal:
            bar = bars.personal
        elif search.need is Need.TOPICS:
            bar = bars.statement if message.role == "user" else math.inf
        elif message.role != "user":
            bar = _REPLY if asks_of_replies else bars.other
        else:
            is_told = len(message.content) <= _SHORT_CHARS and has_statement(message.content)
            bar = bars.statement if is_told else bars.other
        is_timely = signals.get("time") or (signals.get("date") and is_personal)
        return bool(is_timely) or signals.get("closeness", 0) >= bar

    close = [message for message in messages if is_close(message)]
    if search.need not in _BARS and not close:
        close = [m for m in messages[:_LAST_RESORT] if hits[m.id].signals["closeness"] >= _LOOSE]
    scores = [from_share(hits[message.id].score) for message in close]
    nearness = [hits[message.id].signals.get("closeness", 0) for message in close]
    least_score = max(scores, default=0) - _SCORE_GAP * _width(search)
    least = max(nearness, default=0) - _GAP * _width(search)
    timely = {message.id for message in close if hits[message.id].signals.get("time")}
    kept = {
        message.id: near
        for message, score, near in zip(close, scores, nearness, strict=True)
        if near >= _CLOSE or (score >= least_score and near >= least)
    }
    return timely | _with_few_loose(kept, round(_LOOSE_MESSAGES * _width(search)))


def _facts(
    search: Search, facts: Sequence[RecalledFact], hits: Mapping[UUID, Hit], bars: _Bars
) -> set[UUID]:
    closeness = {fact.fact_id: hits[fact.fact_id].signals["closeness"] for fact in facts}
    least = max(bars.fact, max(closeness.values(), default=0) - _GAP * _width(search))
    close = {fact_id: each for fact_id, each in closeness.items() if each >= least}
    meant = {fact_id for fact_id in closeness if hits[fact_id].signals["meant"]}
    return meant | _with_few_loose(close, round(_LOOSE_FACTS * _width(search)))


def _with_few_loose(ranked: Mapping[UUID, float], room: int) -> set[UUID]:
    return {key for at, (key, near) in enumerate(ranked.items()) if at < room or near >= _LOOSE}


def _width(search: Search) -> float:
    return _WIDER_FOR_OVERVIEWS if search.wants_overview else 1
