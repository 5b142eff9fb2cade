"""A tool call and its results stay together: a model's API refuses one without the other.

The same goes for a request for approval and its answer.
"""

from collections import defaultdict, deque
from collections.abc import Sequence
from dataclasses import dataclass, field

from app.database.models import Message
from app.database.models.base import Json
from app.memory.messages.formats import ParsedMessage
from app.memory.messages.formats.inner import Step, name_of, string
from app.memory.messages.schemas import reading_of

# What a message may hold beside its text, in characters, for an estimate of the work of reading it.
_STRUCTURED_CHARS = 1000


@dataclass(eq=False)
class Exchange:
    """Messages that go into a prompt all or none. Most are one message."""

    messages: list[Message] = field(default_factory=list)
    readings: list[ParsedMessage] = field(default_factory=list)
    # A call in it has no result.
    unanswered: bool = False
    # A result in it names a call that is not there.
    unasked: bool = False
    # It ends the thread, and the missing results may yet come.
    pending: bool = False

    @property
    def first(self) -> int:
        return self.messages[0].sequence_number

    @property
    def last(self) -> int:
        return self.messages[-1].sequence_number


def size_of(messages: Sequence[Message]) -> int:
    return sum(
        len(m.content) + _STRUCTURED_CHARS * bool(m.parts or m.original or m.tool_calls)
        for m in messages
    )


class _Calls:
    """Those that wait for a result, with the place of the message that made each."""

    def __init__(self) -> None:
        self.waiting: dict[str, tuple[int, Json]] = {}
        self.abandoned: set[int] = set()
        # The ids of the latest calls, by tool and, under None, all of them.
        self._latest: dict[str | None, deque[str]] = defaultdict(deque)

    def add(self, place: int, number: int, step: Step, *, continues: bool) -> None:
        """A call that has no id gets one, which the other libraries need."""
        if not continues:
            self._latest.clear()
        for index, call in enumerate(step.calls):
            call_id = string(call.get("id")) or f"call_{number}_{len(self.waiting)}_{index}"
            step.calls[index] = call | {"id": call_id}
            if call_id in self.waiting:
                self.abandoned.add(self.waiting[call_id][0])
            self.waiting[call_id] = place, call
            self._latest[None].append(call_id)
            self._latest[name_of(call)].append(call_id)

    def answer(self, result: Step) -> int | None:
        """A result that names no call answers the first of the latest calls that lacks one."""
        call_id = result.call_id
        if call_id not in self.waiting:
            queue = self._latest.get(result.tool_name) or self._latest[None]
            while queue and queue[0] not in self.waiting:
                queue.popleft()
            # Gemini's results may have an id where its calls have none.
            if not queue or (call_id and self.waiting[queue[0]][1].get("id")):
                return None
            call_id = queue[0]
        assert call_id
        place, call = self.waiting.pop(call_id)
        result.call_id, result.tool_name = call_id, result.tool_name or name_of(call)
        return place


class _Requests:
    """Those that only one library knows, as for an approval, with the place of each."""

    def __init__(self) -> None:
        self.places: dict[str, int] = {}
        self.waiting: dict[str, int] = {}
        self.abandoned: set[int] = set()

    def follow(self, place: int, step: Step) -> list[int | None]:
        """Gives the place of each request that the step answers, or None if it is not there."""
        made = dict.fromkeys(step.asks, place)
        self.abandoned.update(self.waiting.pop(each) for each in made if each in self.waiting)
        self.places |= made
        # A call that needs approval is settled by its result.
        self.waiting |= {} if step.calls else made
        for request_id in step.answers:
            self.waiting.pop(request_id, None)
        return [self.places.get(request_id) for request_id in step.answers]


def exchanges_of(messages: Sequence[Message]) -> list[Exchange]:
    """Oldest first, as the messages must be. Each result is given its call's id and name."""
    readings = [reading_of(message) for message in messages]
    calls, requests, unasked = _Calls(), _Requests(), set[int]()
    # By place, the last place that must be in the same exchange.
    reach = list(range(len(messages)))
    opener = None
    for place, (message, reading) in enumerate(zip(messages, readings, strict=True)):
        for step in reading.steps:
            if step.role == "tool":
                if (caller := calls.answer(step)) is not None:
                    reach[caller] = place
                elif step.call_id:
                    unasked.add(place)
            elif step.calls:
                calls.add(place, message.sequence_number, step, continues=opener is not None)
            for asker in requests.follow(place, step):
                if asker is not None:
                    reach[asker] = place
                elif reading.steps[0].role != "tool":
                    unasked.add(place)
        # OpenAI's Responses API sends reasoning and each call as items of their own.
        if opener is not None and reading.role == "assistant":
            reach[opener] = max(reach[opener], place)
        last = reading.steps[-1]
        if last.role != "assistant":
            opener = None
        elif opener is None and (not last.is_portable or (last.calls and not last.texts)):
            opener = place if reading.format == "responses" else None

    unanswered = calls.abandoned | {place for place, _ in calls.waiting.values()}
    unanswered.update(requests.abandoned, requests.waiting.values())
    exchanges: list[Exchange] = []
    end = -1
    for place, (message, reading) in enumerate(zip(messages, readings, strict=True)):
        if place > end:
            exchanges.append(Exchange())
        end = max(end, reach[place])
        exchange = exchanges[-1]
        exchange.messages.append(message)
        exchange.readings.append(reading)
        exchange.unanswered |= place in unanswered
        exchange.unasked |= place in unasked
    for exchange in reversed(exchanges):
        if exchange.unanswered or any(s.is_portable for r in exchange.readings for s in r.steps):
            exchange.pending = exchange.unanswered
            break
    return exchanges


def without_broken(exchanges: Sequence[Exchange], last_sequence: int) -> list[Exchange]:
    """Leave out the rest of an exchange of which a part was erased."""
    kept: list[Exchange] = []
    for place, exchange in enumerate(exchanges):
        before = exchanges[place - 1].last if place else 0
        after = exchanges[place + 1].first if place + 1 < len(exchanges) else last_sequence + 1
        lost_result = exchange.unanswered and after - exchange.first > len(exchange.messages)
        follows_loss = exchange.first > before + 1 or kept[-1:] != exchanges[place - 1 : place]
        if not lost_result and not (exchange.unasked and follows_loss):
            kept.append(exchange)
    return kept


def is_whole(exchange: Exchange) -> bool:
    """A model's API takes it, once the results that are still due have been added."""
    steps = [step for reading in exchange.readings for step in reading.steps]
    answers_nothing = exchange.unasked or any(s.role == "tool" and not s.call_id for s in steps)
    is_missing = exchange.unanswered and not exchange.pending
    only_thinks = not any(s.is_portable or s.is_active or s.role != "assistant" for s in steps)
    return not (answers_nothing or is_missing or only_thinks)


def is_question(reading: ParsedMessage) -> bool:
    """It opens a turn, as a message that carries results does not."""
    return reading.steps[0].role == "user"


def in_prompt_order(exchange: Exchange) -> list[ParsedMessage]:
    """Results must follow their calls at once, so what was said meanwhile comes after them."""
    return sorted(exchange.readings, key=lambda each: each.steps[0].role in ("user", "system"))
