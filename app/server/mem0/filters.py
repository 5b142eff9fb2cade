"""Turns Mem0's filters into one SQL condition on a note and its dataset."""

from collections.abc import Callable, Iterator
from datetime import date
from typing import Any
from uuid import UUID

from sqlalchemy import SQLColumnExpression, and_, exists, false, func, or_, select

from app.database.models import Claim, Dataset, Fact, Note
from app.database.models.base import Json
from app.database.sessions import ReadSession
from app.database.statements import is_in
from app.database.where import ORDERINGS, Condition, compare
from app.kit.errors import InvalidField
from app.memory.sources.notes import unexpired
from app.runtime import Caller
from app.server.mem0.errors import NotSupported
from app.server.mem0.memories import LABELS, USER_ID
from app.server.mem0.schemas import ReadOptions, Selection, read_time
from app.tenancy.datasets.service import readable
from app.transfer.importing.records import MEM0_OWNERS

ANY = "*"
_MAX_COMPARISONS = 200
_TIMES = {
    "created_at": Note.created_at,
    "timestamp": Note.created_at,
    "updated_at": Note.updated_at,
}
_FIELDS = (*MEM0_OWNERS, *_TIMES, "expiration_date", "metadata", "categories", "keywords", "text")


async def selected(session: ReadSession, caller: Caller, selection: Selection) -> Condition:
    """For a statement that joins `Note` and `Dataset`."""
    clause = {"AND": list(_clauses(selection))}
    reader = _Reader()
    try:
        conditions = [reader.read(clause)] if clause["AND"] else []
    except ValueError as error:
        raise InvalidField("filters", str(error)) from None
    if not reader.names_an_owner:
        raise InvalidField(
            "filters", 'give a user_id, agent_id, app_id or run_id. "*" stands for any'
        )
    if (users := _users(clause)) is not None:
        for user in users:
            caller.must_reach(user)
        # With the datasets' ids, Citus asks only their shards.
        named = select(Dataset.id).where(readable(caller), is_in(Dataset.name, users))
        conditions.append(is_in(Note.dataset_id, await session.scalars(named)))
    for key, value in (selection.metadata or {}).items():
        conditions.append(compare(Note.meta["metadata"][key], "eq", value))
    if isinstance(selection, ReadOptions):
        if not selection.show_expired:
            conditions.append(unexpired())
        if selection.latest_only:
            conditions.append(~_has_fact(current=False) | _has_fact(current=True))
    return and_(*conditions)


def only_user(selection: Selection) -> str | None:
    """The user, if the selection cannot reach beyond one."""
    users = _users({"AND": list(_clauses(selection))}) or ()
    return next(iter(users)) if len(users) == 1 else None


def _clauses(selection: Selection) -> Iterator[Json]:
    if len(selection.metadata or {}) > _MAX_COMPARISONS:
        raise InvalidField("metadata", f"must not have more than {_MAX_COMPARISONS} keys")
    if selection.filters:
        yield selection.filters
    if owners := selection.model_dump(include=set(MEM0_OWNERS), exclude_none=True):
        yield owners
    if not isinstance(selection, ReadOptions):
        return
    if selection.categories:
        yield {"categories": selection.categories}
    if selection.keywords:
        yield {"keywords": selection.keywords}
    if selection.start_date:
        yield {"created_at": {"gte": selection.start_date}}
    if end := selection.end_date:
        is_day = len(end) == len("2000-01-01")
        yield {"created_at": {"lte": f"{end}T23:59:59.999" if is_day else end}}


def _has_fact(*, current: bool) -> Condition:
    return exists().where(
        Claim.dataset_id == Note.dataset_id,
        Claim.note_id == Note.id,
        Fact.dataset_id == Claim.dataset_id,
        Fact.id == Claim.fact_id,
        Fact.invalid_at.is_(None) if current else Fact.invalid_at.is_not(None),
    )


def _users(clause: object) -> set[str] | None:
    """The only users whose memories can match, or None if anyone's can."""
    limits: list[set[str] | None] = []
    for key, value in clause.items() if isinstance(clause, dict) else ():
        if key == "AND":
            limits += map(_users, _listed(value))
        elif key == "OR":
            branches = [_users(branch) for branch in _listed(value)]
            if None not in branches:
                limits.append({user for branch in branches for user in branch or ()})
        elif key == "user_id":
            limits += [
                set(map(str, _listed(operand)))
                for name, operand in _comparisons(value)
                if name in ("eq", "in") and operand != ANY
            ]
    known = [limit for limit in limits if limit is not None]
    return set.intersection(*known) if known else None


def _listed(value: object) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _comparisons(value: object, plain: str = "eq") -> list[tuple[str, Any]]:
    """A bare list stands for any of its items."""
    if isinstance(value, dict):
        return list(value.items())
    return [("in" if isinstance(value, list) else plain, value)]


class _Reader:
    def __init__(self) -> None:
        self.names_an_owner = False
        self._comparisons = 0

    def read(self, clause: object) -> Condition:
        if not isinstance(clause, dict) or not clause:
            raise ValueError('each condition must be an object, like {"user_id": "ana"}')
        return and_(*(self._entry(key, value) for key, value in clause.items()))

    def _entry(self, key: str, value: object) -> Condition:
        if value == {} or (value == [] and key in ("AND", "OR", "NOT")):
            raise ValueError(f"{key[:60]} must not be empty")
        if key in ("AND", "OR", "NOT"):
            parts = [self.read(part) for part in _listed(value)]
            return and_(*parts) if key == "AND" else or_(*parts) if key == "OR" else ~or_(*parts)
        if key == "metadata":
            if not isinstance(value, dict):
                raise ValueError("metadata must be an object")
            return and_(*(self._entry(f"metadata.{k}", each) for k, each in value.items()))
        self.names_an_owner |= key in (*MEM0_OWNERS, "memory_ids")
        comparisons = _comparisons(value, "icontains" if key == "keywords" else "eq")
        if key.startswith("metadata.") and isinstance(value, list):
            comparisons = [("eq", value)]
        self._comparisons += len(comparisons)
        if key == "categories":  # each name is a comparison of its own
            self._comparisons += sum(len(_listed(operand)) for _, operand in comparisons)
        if self._comparisons > _MAX_COMPARISONS:
            raise ValueError(f"must not have more than {_MAX_COMPARISONS} comparisons")
        try:
            return and_(*(_comparison(key, name, operand) for name, operand in comparisons))
        except ValueError as error:
            raise ValueError(f"{key[:60]}: {error}") from None


def _comparison(field: str, name: str, operand: object) -> Condition:
    if field in _TIMES:
        return _time(_TIMES[field], name, operand)
    if field == "memory_ids":
        if name not in ("eq", "in"):
            raise ValueError("give a list of ids")
        return is_in(Note.id, [UUID(str(each)) for each in _listed(operand)])
    stored = _stored(field)
    if (name, operand) == ("eq", ANY):
        return compare(stored, "ne", None)
    if field == "categories":
        return _categories(stored, name, operand)
    if field == "expiration_date":
        operand = _each(operand, lambda day: date.fromisoformat(str(day)).isoformat())
    elif field in MEM0_OWNERS:
        operand = _each(operand, _owner)
    return compare(stored, name, operand)


def _stored(field: str) -> SQLColumnExpression[Any]:
    if field == "user_id":
        return func.to_jsonb(USER_ID)
    if field in ("keywords", "text"):
        return func.to_jsonb(Note.content)
    stored: SQLColumnExpression[Any]
    if field.startswith("metadata."):
        stored = Note.meta["metadata"][field.removeprefix("metadata.")]
    elif field in (*LABELS, "categories", "expiration_date"):
        stored = Note.meta[field]
    else:
        advice = f"Use AND, OR, NOT, memory_ids, {', '.join(_FIELDS)}."
        raise NotSupported(f"a filter on {field[:60]!r}", advice)
    return stored


def _each(operand: object, read: Callable[[object], str]) -> object:
    return [read(each) for each in operand] if isinstance(operand, list) else read(operand)


def _owner(value: object) -> str:
    """A number is taken as its digits, as it is when a memory is added."""
    if not isinstance(value, str | int) or isinstance(value, bool) or value == "":
        raise ValueError("must be a string that is not empty")
    return str(value)


def _categories(stored: SQLColumnExpression[Any], name: str, operand: object) -> Condition:
    if name in ("contains", "icontains"):
        return compare(stored, "icontains", operand)
    if name not in ("eq", "in"):
        raise ValueError("use contains or in")
    return or_(false(), *(compare(stored, "contains", each) for each in _listed(operand)))


def _time(column: Any, name: str, operand: object) -> Condition:
    if name in ORDERINGS:
        return ORDERINGS[name](column, read_time(operand))
    if name not in ("eq", "ne", "in"):
        raise ValueError(f"use eq, ne, in, {', '.join(ORDERINGS)}")
    among = is_in(column, map(read_time, _listed(operand)))
    return ~among if name == "ne" else among
