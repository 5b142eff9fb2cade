"""Records a conversation in the thread that has the caller's own key."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from pydantic import ValidationError

from app.database.models.base import Json
from app.kit.errors import InvalidField
from app.kit.threads import in_thread
from app.memory.messages import formats
from app.memory.messages.schemas import MessageCreate, Record, Recorded
from app.memory.messages.service import ThreadKey, append
from app.memory.threads.service import open_thread
from app.runtime import Caller, Runtime
from app.text.cleaning import clean_json
from app.text.recalled import INTROS, without_recalled


async def record(
    runtime: Runtime, caller: Caller, body: Record, idempotency_key: str | None = None
) -> Recorded:
    caller.must_write()
    bodies = await in_thread(_worth_storing, body.messages, history=body.history)
    if not bodies:
        async with runtime.db.write() as session:
            thread, _ = await open_thread(session, caller, body.dataset, body.thread)
        return Recorded(
            thread_id=thread.id, stored=[], known=0, erased=0, skipped=len(body.messages)
        )
    # A history is safe to send twice as it is.
    key = None if body.history else idempotency_key
    thread_key = ThreadKey(body.dataset, body.thread)
    replies = await append(runtime, caller, thread_key, bodies, key, history=body.history)
    outcomes = Counter(reply.outcome for reply in replies)
    return Recorded(
        thread_id=replies[0].thread_id,
        stored=[reply for reply in replies if reply.outcome == "stored"],
        known=outcomes["known"],
        erased=outcomes["erased"],
        skipped=len(body.messages) - len(bodies),
    )


def _worth_storing(messages: Sequence[Json], *, history: bool) -> list[MessageCreate]:
    """A history's system prompt is the app's, and changes from turn to turn."""
    bodies = []
    for place, given in enumerate(messages):
        try:
            message = clean_json(given, depth=-1)
            reading = formats.read(message)
            if reading and reading.role != "assistant":
                message = _without_blocks(message)
                reading = formats.read(message)
            if not (reading and (_is_empty(reading) or (history and reading.role == "system"))):
                bodies.append(MessageCreate.model_validate(message))
        except ValueError as error:
            raise _refusal(place, error) from None
    return bodies


def _is_empty(reading: formats.ParsedMessage) -> bool:
    """Content that is neither text nor parts is not empty but wrong."""
    return reading.is_blank and isinstance(reading.original.get("content"), str | list | None)


def _refusal(place: int, error: ValueError) -> InvalidField:
    refusal = InvalidField("messages", str(error))
    path: list[Any] = ["messages", place]
    refusal.issues = [(path, str(error))]
    if isinstance(error, ValidationError):
        refusal.issues = [(path + list(each["loc"]), each["msg"]) for each in error.errors()]
    return refusal


def _without_blocks(message: Json) -> Json:
    """Takes out what recall wrote, wherever the app put it, and parts that held nothing else."""
    return {name: _stripped(value) for name, value in message.items()}


def _stripped(value: object) -> object:
    if isinstance(value, dict):
        return _without_blocks(value)
    if isinstance(value, list):
        pairs = ((item, _stripped(item)) for item in value)
        return [
            left
            for item, left in pairs
            if not (isinstance(left, dict) and left.get("text") == "" and left != item)
        ]
    if isinstance(value, str) and any(intro in value for intro in INTROS):
        start = min(value.find(intro) for intro in INTROS if intro in value)
        return f"{value[:start].rstrip()}\n\n{without_recalled(value[start:]).strip()}".strip()
    return value
