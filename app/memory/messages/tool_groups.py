"""A tool call and its results stay together: a model's API refuses one without the other."""

import math
from collections.abc import Sequence

from sqlalchemy import func, or_, select

from app.database.models import Message, Thread
from app.database.models.base import Json
from app.database.sessions import ReadSession
from app.memory.messages.conditions import active

# The sequence numbers of a call and of its last result; infinite while a result is still due.
Group = tuple[int, float]
# In messages. A call is looked for this far before the results that are of interest.
_LONGEST_GROUP = 500


async def load_groups(session: ReadSession, thread: Thread, since: int = 0) -> list[Group]:
    rows = await session.execute(
        select(Message.sequence_number, Message.tool_calls, Message.tool_call_id)
        .where(active(thread), or_(Message.role == "tool", Message.tool_calls.is_not(None)))
        .where(Message.sequence_number >= since - _LONGEST_GROUP)
        .order_by(Message.sequence_number)
    )
    newest = await session.scalar(select(func.max(Message.sequence_number)).where(active(thread)))
    return tool_groups(rows.all(), newest or 0)


def tool_groups(
    rows: Sequence[tuple[int, list[Json] | None, str | None]], last_sequence: int
) -> list[Group]:
    ends: dict[int, float] = {}
    callers: dict[str, int] = {}
    unanswered: dict[int, int] = {}
    latest = None
    for number, calls, call_id in rows:
        if calls:
            callers.update((str(call.get("id")), number) for call in calls)
            ends[number], unanswered[number], latest = number, len(calls), number
        # A result that names no call answers the latest one that still lacks a result.
        elif caller := callers.get(call_id or "") or (latest and unanswered[latest] > 0 and latest):
            ends[caller] = number
            unanswered[caller] -= 1
    if latest and unanswered[latest] > 0 and ends[latest] == last_sequence:
        ends[latest] = math.inf
    return list(ends.items())


def may_cut_before(number: int, groups: Sequence[Group]) -> bool:
    return not any(first < number <= last for first, last in groups)


def without_broken(messages: Sequence[Message], last_sequence: int) -> list[Message]:
    """Leave out the rest of an exchange of which a part was erased. Oldest first."""
    runs: list[list[Message]] = []
    for message in messages:
        if message.role == "tool" and runs and (runs[-1][0].tool_calls or runs[-1][0].tool_call_id):
            runs[-1].append(message)
        else:
            runs.append([message])
    kept = []
    for place, run in enumerate(runs):
        first = run[0]
        if first.tool_calls:
            following = runs[place + 1][0].sequence_number if runs[place + 1 : place + 2] else None
            has_gap = (following or last_sequence + 1) - first.sequence_number > len(run)
            broken = has_gap and len(run) <= len(first.tool_calls)
        else:
            before = runs[place - 1][-1].sequence_number if place else 0
            broken = bool(first.tool_call_id) and first.sequence_number > before + 1
        kept += [] if broken else run
    return kept
