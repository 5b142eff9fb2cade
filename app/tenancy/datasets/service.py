"""The one place where a caller's project is turned into a dataset that it may touch.

Whatever writes memory locks its dataset first. That keeps locks in one order, and lets an
erasure wait for writers and shut out new ones. It is also where a read-only caller is stopped, and
where a dataset on a Citus node that is down is refused.
"""

import secrets
from collections import OrderedDict
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Literal, TypeVar
from uuid import UUID, uuid4

from sqlalchemy import (
    ColumnElement,
    Select,
    Text,
    any_,
    bindparam,
    case,
    false,
    func,
    select,
    true,
)
from sqlalchemy.dialects.postgresql import ARRAY, insert
from sqlalchemy.orm import aliased

from app.database.models import Dataset, Project
from app.database.models.base import DatasetRow, Json
from app.database.nodes import NodeDown
from app.database.sessions import Reader, WriteSession
from app.database.shards import across_datasets, must_be_reachable, nodes_down, unreachable
from app.database.statements import AnyRow, AnySelect
from app.kit.errors import Forbidden, NotFound
from app.runtime import Caller
from app.tenancy.datasets.locking import Backoff, takes_turn
from app.tenancy.datasets.locking import Lock as Lock
from app.tenancy.projects.service import get_project

_T = TypeVar("_T")

_ADJECTIVES = ("amber", "brisk", "calm", "deep", "eager", "fair", "keen", "mellow", "quiet", "warm")
_NOUNS = ("atlas", "brook", "cedar", "delta", "ember", "fjord", "grove", "heron", "otter", "ridge")

# A new thread's id ends with this many bytes from the start of its dataset's id.
_HINT_BYTES = 6
# Enough random ids that one falls on a node that is up, even if most are down.
_IDS_TRIED = 64

# Where rows were last found. Without that, Citus has to ask every shard for an id with no hint.
_thread_datasets: OrderedDict[UUID, UUID] = OrderedDict()
_MAX_THREADS = 50_000

_DATASETS = select(Dataset.id, Dataset.name, Dataset.project_id, Project.settings).join(Project)
_NAMED = _DATASETS.where(
    Dataset.project_id == bindparam("project_id"),
    Dataset.name == any_(bindparam("names", type_=ARRAY(Text))),
)


@dataclass(frozen=True)
class DatasetRef:
    """A dataset that the caller may touch, with its project's settings patch."""

    id: UUID
    name: str
    project_id: UUID
    project_settings: Json
    # The key that it was reached with. The jobs that follow are charged to it.
    api_key_id: UUID | None = None

    @property
    def masks_secrets(self) -> bool:
        return bool(self.project_settings.get("semantic", {}).get("mask_secrets", True))


def _ref(row: AnyRow, caller: Caller | None) -> DatasetRef:
    """From a row of `_DATASETS`."""
    key_id = caller.api_key_id if caller else None
    return DatasetRef(row.id, row.name, row.project_id, row.settings, key_id)


def readable(caller: Caller) -> ColumnElement[bool]:
    """The condition on `Dataset` for everything that the caller may see."""
    in_project = Dataset.project_id == caller.project_id
    return in_project if caller.dataset is None else in_project & (Dataset.name == caller.dataset)


@cache
def _lookup(
    key: Literal["id", "name"], *, scoped: bool, lock: Lock | None, wait: bool
) -> AnySelect:
    table = aliased(Dataset) if lock else Dataset
    matching = [getattr(table, key) == bindparam("wanted")]
    if scoped:
        only = func.coalesce(bindparam("only", type_=Text), table.name)
        matching += [table.project_id == bindparam("project_id"), table.name == only]
    if lock is None:
        return _DATASETS.where(*matching)
    # In the select list, the turn is taken only for the row that matches.
    in_turn = select(case((takes_turn(table.id, lock, wait=wait), table.id))).where(*matching)
    shared = lock is Lock.SHARED
    return _DATASETS.where(Dataset.id == in_turn.scalar_subquery()).with_for_update(
        of=Dataset, read=shared, key_share=shared, skip_locked=not wait
    )


async def _select(
    reader: Reader,
    caller: Caller | None,
    wanted: UUID | str,
    lock: Lock | None = None,
    *,
    wait: bool = True,
) -> DatasetRef | None:
    """By its id or its name."""
    values: dict[str, object] = {"wanted": wanted}
    if caller:
        values |= {"project_id": caller.project_id, "only": caller.dataset}
    key: Literal["id", "name"] = "id" if isinstance(wanted, UUID) else "name"
    row = (
        await reader.execute(_lookup(key, scoped=bool(caller), lock=lock, wait=wait), values)
    ).first()
    if row is None:
        return None
    await must_be_reachable(reader, row.id)
    return _ref(row, caller)


async def _find(
    reader: Reader, caller: Caller | None, wanted: UUID | str, lock: Lock | None, *, fresh: bool
) -> DatasetRef | None:
    """A `fresh` writer has done nothing yet, so it can give its connection back while it waits."""
    if lock and caller:
        caller.must_write()
    if lock is not Lock.SHARED or not fresh:
        return await _select(reader, caller, wanted, lock)
    assert isinstance(reader, WriteSession)
    backoff = Backoff()
    while not (found := await _select(reader, caller, wanted, lock, wait=False)):
        if await _select(reader, caller, wanted) is None:
            break
        await reader.rollback()
        await backoff.pause()
    return found


def _is_fresh(reader: Reader) -> bool:
    return isinstance(reader, WriteSession) and not reader.in_transaction()


async def find_dataset(
    reader: Reader, caller: Caller, name: str, lock: Lock | None = None
) -> DatasetRef | None:
    caller.must_reach(name)
    return await _find(reader, caller, name, lock, fresh=_is_fresh(reader))


async def find_shared(
    reader: Reader, caller: Caller, names: Sequence[str]
) -> dict[str, DatasetRef]:
    """Those of the datasets that exist, in the order named, to be read and never written.

    A name that the caller may not read is refused before any is looked up, so that the refusal
    says nothing of what exists.
    """
    for name in names:
        if caller.dataset not in (None, name) and name not in caller.shared_datasets:
            raise Forbidden(
                f"This API key is bound to another dataset, and {name!r} is not among "
                "its sharedDatasets",
                code="wrong_dataset",
            )
    if not names:
        return {}
    rows = await reader.execute(_NAMED, {"project_id": caller.project_id, "names": list(names)})
    found = {row.name: _ref(row, caller) for row in rows}
    await must_be_reachable(reader, *(dataset.id for dataset in found.values()))
    return {name: found[name] for name in names if name in found}


async def dataset_by_id(
    reader: Reader, dataset_id: UUID, lock: Lock | None = None
) -> DatasetRef | None:
    """For background work, which acts for the dataset's own project."""
    return await _find(reader, None, dataset_id, lock, fresh=_is_fresh(reader))


async def try_dataset(session: WriteSession, dataset_id: UUID, lock: Lock) -> DatasetRef | None:
    """Like `dataset_by_id`, but None at once if the lock is not free."""
    return await _select(session, None, dataset_id, lock, wait=False)


async def in_dataset(
    reader: Reader, caller: Caller, table: type[DatasetRow], name: str | None = None
) -> ColumnElement[bool]:
    """Narrows a list to the named dataset, or to the only one that the caller may see.

    It gives the dataset's id as a value, so that Citus asks only that dataset's shard.
    """
    if not (name := name or caller.dataset):
        return true()
    dataset = await _select(reader, caller, name)
    return table.dataset_id == dataset.id if dataset else false()


async def dataset_of(
    reader: Reader,
    caller: Caller,
    table: type[DatasetRow],
    row_id: UUID,
    lock: Lock | None = None,
) -> DatasetRef:
    """The dataset that holds a row. A row out of the caller's reach is not found."""

    async def find(dataset: DatasetRef) -> UUID | None:
        row = select(table.id).filter_by(dataset_id=dataset.id, id=row_id)
        return await reader.scalar(row)

    return (await load_by_id(reader, caller, table, row_id, find, lock))[1]


async def load_by_id(
    reader: Reader,
    caller: Caller,
    table: type[DatasetRow],
    row_id: UUID,
    load: Callable[[DatasetRef], Awaitable[_T | None]],
    lock: Lock | None = None,
) -> tuple[_T, DatasetRef]:
    """Like `dataset_of`, with what `load` reads there. It gives None if the row is not there."""
    if lock:
        caller.must_write()
    fresh = _is_fresh(reader)
    async for dataset_id in _holders(reader, table, row_id):
        dataset = await _find(reader, caller, dataset_id, lock, fresh=fresh)
        if dataset and (loaded := await load(dataset)) is not None:
            _remember(row_id, dataset.id)
            return loaded, dataset
    if down := nodes_down(reader):  # it may be there
        raise NodeDown(*down)
    raise NotFound(table.__name__)


async def _holders(reader: Reader, table: type[DatasetRow], row_id: UUID) -> AsyncIterator[UUID]:
    """The likely dataset is tried first, because asking all of them asks every shard."""
    if likely := _thread_datasets.get(row_id) or await reader.scalar(_hinted_at(row_id)):
        yield likely
    anywhere = select(table.dataset_id).where(table.id == row_id)
    for (dataset_id,) in await across_datasets(reader, anywhere):
        yield dataset_id


def _hinted_at(row_id: UUID) -> Select[UUID]:
    first, last = (
        UUID(bytes=row_id.bytes[-_HINT_BYTES:].ljust(16, end)) for end in (b"\0", b"\xff")
    )
    return select(Dataset.id).where(Dataset.id.between(first, last))


def with_hint(row_id: UUID, dataset_id: UUID) -> UUID:
    """An id from which `dataset_of` can tell the dataset, in any process."""
    return UUID(bytes=row_id.bytes[:-_HINT_BYTES] + dataset_id.bytes[:_HINT_BYTES])


def _remember(row_id: UUID, dataset_id: UUID) -> None:
    _thread_datasets[row_id] = dataset_id
    _thread_datasets.move_to_end(row_id)
    if len(_thread_datasets) > _MAX_THREADS:
        _thread_datasets.popitem(last=False)


async def ensure_dataset(session: WriteSession, caller: Caller, name: str | None) -> DatasetRef:
    """The named dataset, made if need be. Without a name, always a new one."""
    caller.must_write()
    while True:
        candidate = name or _generated_name()
        if name and (dataset := await find_dataset(session, caller, name, Lock.SHARED)):
            return dataset
        caller.must_reach(candidate)
        project = await get_project(session, caller.project_id, lock="use")
        new = insert(Dataset).values(
            id=await _new_id(session), project_id=project.id, name=candidate
        )
        if dataset_id := await session.scalar(new.on_conflict_do_nothing().returning(Dataset.id)):
            return DatasetRef(
                dataset_id, candidate, project.id, project.settings, caller.api_key_id
            )


async def _new_id(session: WriteSession) -> UUID:
    """The id decides a dataset's Citus node, so one is chosen that falls on a node that is up."""
    ids = [uuid4() for _ in range(_IDS_TRIED if nodes_down(session) else 1)]
    lost = await unreachable(session, ids)
    if len(lost) == len(ids):
        raise NodeDown(*set(lost.values()))
    return next(each for each in ids if each not in lost)


def _generated_name() -> str:
    adjective = secrets.choice(_ADJECTIVES)
    # A made-up syllable pair keeps free names plentiful however many datasets there are.
    noun = secrets.choice(_NOUNS) + "".join(
        secrets.choice("dfklmnrstv") + secrets.choice("aeiou") for _ in range(2)
    )
    return f"{adjective}-{noun}-{secrets.randbelow(9000) + 1000}"
