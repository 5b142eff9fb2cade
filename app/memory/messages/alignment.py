"""Tells which of the messages that an app sends its thread has already.

With the caller's ids that is a lookup. Without them the order tells: the same words in another
place are another message.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

# So many messages in the same order are no coincidence.
_CONVINCING = 3
# "replaced": the app took it back. "removed": the app only left it out of its history.
# "late": it is out of line, as one is that came after those that follow it.
State = Literal["current", "replaced", "removed", "late", "erased"]


@dataclass(frozen=True)
class Mark:
    """What a message is known by."""

    fingerprint: str
    # Follows from the caller's id.
    key: str | None
    is_user: bool = False
    state: State = "current"

    def matches(self, other: "Mark") -> bool:
        has_other_id = self.key and other.key and self.key != other.key
        return self.fingerprint == other.fingerprint and not has_other_id


@dataclass
class Alignment:
    """Numbers are places in the list of what was sent, or of what is stored."""

    # The stored message that each sent one is. The rest are new.
    known: dict[int, int] = field(default_factory=dict)
    # New ones that belong before messages which are stored already.
    late: set[int] = field(default_factory=set)
    # Edits further back: the stored message whose place each sent one takes.
    revised: dict[int, int] = field(default_factory=dict)
    # Stored ones that the app has taken back, has left out, and has returned to.
    replaced: set[int] = field(default_factory=set)
    removed: set[int] = field(default_factory=set)
    restored: set[int] = field(default_factory=set)


def align(sent: Sequence[Mark], stored: Sequence[Mark], *, history: bool) -> Alignment:
    """With `history`, `sent` is the conversation as the app holds it, perhaps trimmed."""
    by_id = _by_id(sent, stored)
    in_order = _in_order(sent, stored, by_id) if history else {}
    found = Alignment(in_order | by_id)
    placed = {i: j for i, j in found.known.items() if stored[j].state != "late"}
    boundary, reached = max(placed, default=-1), max(placed.values(), default=-1)
    if history:
        _add_strays(found, sent, stored, boundary, reached)

    _add_erased_ids(found, sent, stored, boundary)

    new = [i for i in range(len(sent)) if i not in found.known]
    keys = {mark.key for mark in stored if mark.key}
    found.late = {i for i in new if i < boundary and (history or sent[i].key in keys)}
    goes_on = [sent[i] for i in new if i not in found.late]
    taken = set(found.known.values())
    unmatched = [j for j, m in enumerate(stored) if m.state == "current" and j not in taken]
    versions = {stored[j].key: j for j in unmatched if stored[j].key}
    # An earlier version counts only in a history that goes on, as it may have been overtaken.
    returned = [i for i, j in found.known.items() if stored[j].state == "late" and goes_on]
    edited = (i for i in (*found.late, *returned) if sent[i].key in versions)
    found.revised = {i: versions.pop(sent[i].key) for i in edited}
    found.replaced = {versions[mark.key] for mark in goes_on if mark.key in versions}
    if history and placed:
        left = [j for j in unmatched if j not in found.revised.values()]
        _add_left_behind(found, sent, stored, placed, left, goes_on=bool(goes_on))
    return found


def _add_left_behind(
    found: Alignment,
    sent: Sequence[Mark],
    stored: Sequence[Mark],
    placed: dict[int, int],
    unmatched: Sequence[int],
    *,
    goes_on: bool,
) -> None:
    """A history that adds nothing may be an older request that was overtaken, so it takes nothing
    back. A hole in it is plain all the same, if ids tell that the message is missing."""
    start, reached = min(placed.values()), max(placed.values())
    if goes_on:
        found.restored = {j for j in placed.values() if stored[j].state in ("replaced", "removed")}
        branch = min(
            (j for j in found.restored if stored[j].state == "replaced"), default=reached + 1
        )
        fork = max((j for j in placed.values() if j < branch), default=branch)
        found.replaced |= {j for j in unmatched if j > fork}
    if all(mark.key for mark in sent):
        missing = {j for j in unmatched if start < j < reached and stored[j].key}
        found.removed = missing - found.replaced - _versions_of(sent, stored)


def _versions_of(sent: Sequence[Mark], stored: Sequence[Mark]) -> set[int]:
    keys = {mark.key for mark in sent}
    return {j for j, mark in enumerate(stored) if mark.key in keys}


def _add_erased_ids(
    found: Alignment, sent: Sequence[Mark], stored: Sequence[Mark], boundary: int
) -> None:
    """Further back, an erased id in other words is still that message. At the end it is new."""
    erased = {mark.key: j for j, mark in enumerate(stored) if mark.key and mark.state == "erased"}
    living = {mark.key for mark in stored if mark.state == "current"}
    for i, mark in enumerate(sent[: max(boundary, 0)]):
        if i not in found.known and mark.key in erased and mark.key not in living:
            found.known[i] = erased[mark.key]


def _by_id(sent: Sequence[Mark], stored: Sequence[Mark]) -> dict[int, int]:
    """The same id with other words is an edit."""
    versions = {(mark.key, mark.fingerprint): j for j, mark in enumerate(stored) if mark.key}
    found = {
        i: versions.get((mark.key, mark.fingerprint)) for i, mark in enumerate(sent) if mark.key
    }
    return {i: j for i, j in found.items() if j is not None}


def _in_order(
    sent: Sequence[Mark], stored: Sequence[Mark], by_id: dict[int, int]
) -> dict[int, int]:
    line = [j for j, mark in enumerate(stored) if mark.state != "late"]
    walked, overlap = _walk(sent, stored, line, by_id), _overlap(sent, stored)
    is_whole = bool(line) and line[0] in walked.values()
    if overlap:
        lead = len(walked) - len(overlap)
        if len(walked) == len(sent):  # nothing would be new, so it must be just as it was
            return walked if list(walked.values()) == line[: len(sent)] and lead else overlap
        return walked if lead >= (1 if is_whole else _CONVINCING) else overlap
    # A lone "yes" that was said before is said again. A first question is answered again.
    one_turn = sum(mark.is_user and mark.state == "current" for mark in stored) <= 1
    ends_thread = bool(line) and line[-1] in walked.values()
    # One turn opens with the user's only message, so anything else is a trimmed history.
    is_history = is_whole or not sent[0].is_user or any(mark.is_user for mark in sent[1:])
    if by_id or ends_thread or (is_whole and one_turn):
        return walked
    return walked if len(walked) >= _CONVINCING - is_history else {}


def _overlap(sent: Sequence[Mark], stored: Sequence[Mark]) -> dict[int, int]:
    """The longest end of the thread with which `sent` starts."""
    tail = [j for j, mark in enumerate(stored) if mark.state in ("current", "erased")][-len(sent) :]
    for start in range(len(tail)):
        if all(sent[i].matches(stored[tail[k]]) for i, k in enumerate(range(start, len(tail)))):
            return dict(enumerate(tail[start:]))
    return {}


def _walk(
    sent: Sequence[Mark], stored: Sequence[Mark], line: list[int], by_id: dict[int, int]
) -> dict[int, int]:
    """Each sent message is the next stored one like it, as apps leave messages out."""
    # Places in `line`, by one fingerprint and by two that follow each other.
    places: dict[tuple[str, ...], list[int]] = defaultdict(list)
    for place, j in enumerate(line):
        places[(stored[j].fingerprint,)].append(place)
        if place:
            places[stored[line[place - 1]].fingerprint, stored[j].fingerprint].append(place - 1)
    found: dict[int, int] = {}
    cursor = 0
    for i, mark in enumerate(sent):
        if i in by_id:
            if stored[by_id[i]].state != "late":
                found[i], cursor = by_id[i], max(cursor, bisect_left(line, by_id[i] + 1))
            continue
        # After a message that differs, one that is the same may be chance: "Done." often is.
        run = sent[i : i + (2 if found and i - 1 not in found else 1)]
        if len(run) == 1 and found and i - 1 not in found:
            break
        options = places.get(tuple(each.fingerprint for each in run), [])
        at = bisect_left(options, cursor)
        if at < len(options) and mark.matches(stored[line[options[at]]]):
            found[i], cursor = line[options[at]], options[at] + 1
    # Words that were left behind may have been said again since, before the next match.
    for i in sorted(found, reverse=True):
        if i not in by_id and i + 1 in found and stored[found[i]].state == "replaced":
            options = places[(sent[i].fingerprint,)]
            j = line[options[bisect_left(options, bisect_left(line, found[i + 1])) - 1]]
            if found[i] < j and stored[j].state == "current" and sent[i].matches(stored[j]):
                found[i] = j
    return found


def _add_strays(
    found: Alignment, sent: Sequence[Mark], stored: Sequence[Mark], boundary: int, reached: int
) -> None:
    """Those of the past that are out of place, and erased ones that the history has not passed."""
    taken = set(found.known.values())
    spare: dict[str, list[int]] = defaultdict(list)
    for j, mark in enumerate(stored):
        if j not in taken:
            spare[mark.fingerprint].append(j)
    for i, mark in enumerate(sent):
        if i not in found.known and (options := spare.get(mark.fingerprint)):
            j = options[-1]
            is_due = i < boundary or (stored[j].state == "erased" and j > reached)
            if is_due and mark.matches(stored[j]):
                found.known[i] = options.pop()
