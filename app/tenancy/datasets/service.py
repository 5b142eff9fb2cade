"""The one place where a caller's project is turned into a dataset that it may touch.

Whatever writes memory locks its dataset first. That keeps locks in one order, and lets an
erasure wait for writers and shut out new ones. It is also where a read-only caller is stopped.
"""

import secrets
from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal
from uuid import UUID

from sqlalchemy import ColumnElement, Row, Text, any_, bindparam, func, select
from sqlalchemy.dialects.postgresql import ARRAY, insert
from sqlalchemy.ext.asyncio import AsyncConnection

from app.database.models import Dataset, Project
from app.database.models.base import DatasetRow, Json
from app.database.sessions import ReadSession, WriteSession
from app.database.statements import AnySelect
from app.kit.errors import Forbidden, NotFound
from app.runtime import Caller
from app.tenancy.datasets.locking import Backoff
from app.tenancy.datasets.locking import Lock as Lock
from app.tenancy.projects.service import get_project

_ADJECTIVES = ("amber", "brisk", "calm", "deep", "eager", "fair", "keen", "mellow", "quiet", "warm")
_NOUNS = ("atlas", "brook", "cedar", "delta", "ember", "fjord", "grove", "heron", "otter", "ridge")


_Reader = ReadSession | AsyncConnection

# Where rows were last found. Without that, Citus has to ask every shard for a thread's id.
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


def _ref(row: Row[*tuple[Any, ...]], caller: Caller | None) -> DatasetRef:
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
    statement = _DATASETS.where(getattr(Dataset, key) == bindparam("wanted"))
    if scoped:
        statement = statement.where(
            Dataset.project_id == bindparam("project_id"),
            Dataset.name == func.coalesce(bindparam("only", type_=Text), Dataset.name),
        )
    if lock is None:
        return statement
    shared = lock is Lock.SHARED
    return statement.with_for_update(
        of=Dataset, read=shared, key_share=shared, skip_locked=not wait
    )


async def _select(
    reader: _Reader,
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
    return _ref(row, caller) if row else None


async def _find(
    reader: _Reader, caller: Caller | None, wanted: UUID | str, lock: Lock | None, *, fresh: bool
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


def _is_fresh(reader: _Reader) -> bool:
    return isinstance(reader, WriteSession) and not reader.in_transaction()


async def find_dataset(
    reader: _Reader, caller: Caller, name: str, lock: Lock | None = None
) -> DatasetRef | None:
    caller.must_reach(name)
    return await _find(reader, caller, name, lock, fresh=_is_fresh(reader))


async def find_shared(
    reader: _Reader, caller: Caller, names: Sequence[str]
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
    return {name: found[name] for name in names if name in found}


async def dataset_by_id(
    reader: _Reader, dataset_id: UUID, lock: Lock | None = None
) -> DatasetRef | None:
    """For background work, which acts for the dataset's own project."""
    return await _find(reader, None, dataset_id, lock, fresh=_is_fresh(reader))


async def dataset_of(
    reader: _Reader,
    caller: Caller,
    table: type[DatasetRow],
    row_id: UUID,
    lock: Lock | None = None,
) -> DatasetRef:
    """The dataset that holds a row. A row out of the caller's reach is not found."""
    if lock:
        caller.must_write()
    fresh, anywhere = _is_fresh(reader), select(table.dataset_id).where(table.id == row_id)
    last = _thread_datasets.get(row_id)
    for holders in [anywhere.where(table.dataset_id == last), anywhere] if last else [anywhere]:
        for (dataset_id,) in await reader.execute(holders):
            if dataset := await _find(reader, caller, dataset_id, lock, fresh=fresh):
                remember_dataset(row_id, dataset.id)
                return dataset
    raise NotFound(table.__name__)


def remember_dataset(row_id: UUID, dataset_id: UUID) -> None:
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
        new = insert(Dataset).values(project_id=project.id, name=candidate)
        if dataset_id := await session.scalar(new.on_conflict_do_nothing().returning(Dataset.id)):
            return DatasetRef(
                dataset_id, candidate, project.id, project.settings, caller.api_key_id
            )


def _generated_name() -> str:
    adjective = secrets.choice(_ADJECTIVES)
    # A made-up syllable pair keeps free names plentiful however many datasets there are.
    noun = secrets.choice(_NOUNS) + "".join(
        secrets.choice("dfklmnrstv") + secrets.choice("aeiou") for _ in range(2)
    )
    return f"{adjective}-{noun}-{secrets.randbelow(9000) + 1000}"
