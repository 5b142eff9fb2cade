"""Chooses which of a thread's latest messages go into a prompt."""

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

from app.database.models import Message
from app.memory.messages.exchanges import Exchange, is_question
from app.memory.messages.formats import FORMATS
from app.memory.messages.formats.inner import Step
from app.memory.messages.formats.replay import without_cache_markers, without_thinking
from app.memory.messages.formats.writing import OPENING
from app.memory.messages.schemas import Prepare, reading_of
from app.text.tokens import count_tokens

# What a chat API adds around each message.
_TOKENS_PER_MESSAGE = 4


@dataclass(frozen=True)
class Window:
    exchanges: list[Exchange]
    has_summary: bool
    tokens: int


@dataclass(frozen=True)
class _Fit:
    # The first exchange that is shown.
    start: int
    has_summary: bool
    tokens: int


def choose(
    exchanges: Sequence[Exchange], places: Sequence[int], summary: Message | None, body: Prepare
) -> Window:
    """`places` has the number of messages before each exchange, and then the number of all."""
    turn = _unfinished_turn(exchanges) if body.thinking else len(exchanges)
    exchanges = [*map(_without_thinking, exchanges[:turn]), *exchanges[turn:]]
    fitter = _Fitter(exchanges, places, summary, body)
    fit = fitter.fit(len(exchanges))
    # Thinking holds only while all that came before it is the same as when the turn began.
    if turn < len(exchanges):
        earlier = map(fitter.fit, range(turn, len(exchanges)))
        moved = any((e.start, e.has_summary) != (fit.start, fit.has_summary) for e in earlier)
        instructed = any(r.role == "system" for e in exchanges[turn:] for r in e.readings)
        if moved or instructed or (summary and summary.sequence_number > exchanges[turn].first):
            exchanges[turn:] = map(_without_thinking, exchanges[turn:])
    return Window(_with_last_marker(exchanges[fit.start :]), fit.has_summary, fit.tokens)


def _unfinished_turn(exchanges: Sequence[Exchange]) -> int:
    """The place of its question. If there is none, the place after the last exchange."""
    end = len(exchanges)
    if not exchanges:
        return end
    last = exchanges[-1].readings[-1].steps[-1]
    if last.role == "assistant" and last.texts and not exchanges[-1].pending:
        return end
    return next((i for i in reversed(range(end)) if is_question(exchanges[i].readings[0])), end)


def _without_thinking(exchange: Exchange) -> Exchange:
    pairs = zip(exchange.messages, map(without_thinking, exchange.readings), strict=True)
    left = [(message, reading) for message, reading in pairs if reading.steps]
    return replace(exchange, messages=[m for m, _ in left], readings=[r for _, r in left])


def _with_last_marker(exchanges: Sequence[Exchange]) -> list[Exchange]:
    """Only the newest message keeps its cache markers, which leaves room for the app's own."""
    kept = [replace(e, readings=list(map(without_cache_markers, e.readings))) for e in exchanges]
    if kept and kept[-1].readings:
        kept[-1].readings[-1] = exchanges[-1].readings[-1]
    return kept


class _Fitter:
    def __init__(
        self,
        exchanges: Sequence[Exchange],
        places: Sequence[int],
        summary: Message | None,
        body: Prepare,
    ) -> None:
        self._exchanges, self._places, self._body = exchanges, places, body
        self._summary_tokens = _tokens(reading_of(summary).steps[0]) if summary else None
        self._cost = cache(
            lambda i: sum(_tokens(s) for reading in exchanges[i].readings for s in reading.steps)
        )

    def fit(self, end: int) -> _Fit:
        """The window as it was before the exchange at `end` came. The summary gets what is left."""
        body = self._body
        budget = body.max_tokens or math.inf
        needs_user = body.format is not None and FORMATS[body.format].opens_with_user
        # What a window costs, by its start.
        costs, spent, opens = {end: 0}, 0, False
        for i in reversed(range(end)):
            if self._places[end] - self._places[i] > body.message_limit:
                break
            spent += self._cost(i)
            role = next((reading.role for reading in self._exchanges[i].readings), "system")
            opens = opens if role == "system" else needs_user and role != "user"
            if (cost := spent + (_tokens(OPENING) if opens else 0)) > budget:
                break
            costs[i] = cost
        start = min(costs)
        if body.stepped and start < end and (start or self._places[end] > body.message_limit):
            start = self._stepped(start, end)
        extra = self._summary_tokens
        if extra is not None and costs[start] + extra <= budget:
            return _Fit(start, True, costs[start] + extra)
        return _Fit(start, False, costs[start])

    def _stepped(self, start: int, end: int) -> int:
        """Moves on to a multiple of a step, but never past the last question.

        The step is at most half of what fits. It is a power of two, so that a token budget under
        which the step varies still gives the same few starts.
        """
        places = self._places
        step = 2 ** max(0, (places[end] - places[start]).bit_length() - 2)
        boundary = math.ceil(places[start] / step) * step
        later = range(start, end)
        asked = [i for i in later if any(map(is_question, self._exchanges[i].readings[:1]))]
        return min([next((i for i in later if places[i] >= boundary), start), *asked[-1:]])


def _tokens(step: Step) -> int:
    calls = json.dumps(step.calls, ensure_ascii=False) if step.calls else ""
    return _TOKENS_PER_MESSAGE + sum(map(count_tokens, (step.text, calls, *step.unsaid)))
