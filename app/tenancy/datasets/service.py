"""The one place where a caller's project is turned into a dataset that it may touch.

Whatever writes memory locks its dataset first. That keeps locks in one order, and lets an
erasure wait for writers and shut out new ones. It is also where a read-only caller is stopped.
"""

import secrets
from dataclasses import dataclass
from enum import Enum
from functools import cache
from typing import Literal
from uuid import UUID

from sqlalchemy import BindParameter, ColumnElement, Text, bindparam, func, select
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.ext.asyncio import AsyncConnection

from app.database.models import Dataset, Project
from app.database.models.base import DatasetRow, Json
from app.database.sessions import ReadSession, WriteSession
from app.database.statements import AnySelect
from app.kit.errors import NotFound
from app.runtime import Caller
from app.tenancy.projects.service import get_project

_ADJECTIVES = ("amber", "brisk", "calm", "deep", "eager", "fair", "keen", "mellow", "quiet", "warm")
_NOUNS = ("atlas", "brook", "cedar", "delta", "ember", "fjord", "grove", "heron", "otter", "ridge")


_Reader = ReadSession | AsyncConnection
# A column of `Dataset`, or a table of which a row's id is given.
_LookupKey = Literal["id", "name"] | type[DatasetRow]


class Lock(Enum):
    # For writing. Any number of transactions hold it at once.
    SHARED = "shared"
    # For erasing, and for changes that no job may overlap.
    EXCLUSIVE = "exclusive"


@dataclass(frozen=True)
class DatasetRef:
    """A dataset that the caller may touch, with its project's settings patch."""

    id: UUID
    name: str
    project_id: UUID
    project_settings: Json

    @property
    def masks_secrets(self) -> bool:
        return bool(self.project_settings.get("semantic", {}).get("mask_secrets"))


def readable(caller: Caller) -> ColumnElement[bool]:
    """The condition on `Dataset` for everything that the caller may see."""
    in_project = Dataset.project_id == caller.project_id
    return in_project if caller.dataset is None else in_project & (Dataset.name == caller.dataset)


@cache
def _lookup(key: _LookupKey, lock: Lock | None) -> AnySelect:
    """Finds a dataset by a column of its own, or by the id of a row of the given table."""
    wanted: BindParameter[object] = bindparam("wanted")
    if isinstance(key, str):
        condition = getattr(Dataset, key) == wanted
    else:
        condition = Dataset.id.in_(select(key.dataset_id).where(key.id == wanted))
    columns = select(Dataset.id, Dataset.name, Dataset.project_id, Project.settings)
    statement = columns.join(Project).where(condition)
    if key != "id":
        statement = statement.where(
            Dataset.project_id == bindparam("project_id"),
            Dataset.name == func.coalesce(bindparam("only", type_=Text), Dataset.name),
        )
    if lock is None:
        return statement
    shared = lock is Lock.SHARED
    return statement.with_for_update(of=Dataset, read=shared, key_share=shared)


async def _find(
    reader: _Reader, caller: Caller | None, key: _LookupKey, wanted: UUID | str, lock: Lock | None
) -> DatasetRef | None:
    values: dict[str, object] = {"wanted": wanted}
    if caller:
        if lock:
            caller.must_write()
        values |= {"project_id": caller.project_id, "only": caller.dataset}
    row = (await reader.execute(_lookup(key, lock), values)).first()
    return DatasetRef(*row) if row else None


async def find_dataset(
    reader: _Reader, caller: Caller, name: str, lock: Lock | None = None
) -> DatasetRef | None:
    caller.must_reach(name)
    return await _find(reader, caller, "name", name, lock)


async def dataset_by_id(
    reader: _Reader, dataset_id: UUID, lock: Lock | None = None
) -> DatasetRef | None:
    """For background work, which acts for the dataset's own project."""
    return await _find(reader, None, "id", dataset_id, lock)


async def dataset_of(
    reader: _Reader,
    caller: Caller,
    table: type[DatasetRow],
    row_id: UUID,
    lock: Lock | None = None,
) -> DatasetRef:
    """The dataset that holds a row. A row out of the caller's reach is not found."""
    if dataset := await _find(reader, caller, table, row_id, lock):
        return dataset
    raise NotFound(table.__name__)


async def ensure_dataset(
    session: WriteSession, caller: Caller, name: str | None, lock: Lock = Lock.SHARED
) -> DatasetRef:
    """The named dataset, made if need be. Without a name, always a new one."""
    caller.must_write()
    while True:
        candidate = name or _generated_name()
        if name and (dataset := await find_dataset(session, caller, name, lock)):
            return dataset
        caller.must_reach(candidate)
        project = await get_project(session, caller.project_id, lock="use")
        new = insert(Dataset).values(project_id=project.id, name=candidate)
        if dataset_id := await session.scalar(new.on_conflict_do_nothing().returning(Dataset.id)):
            return DatasetRef(dataset_id, candidate, project.id, project.settings)


def _generated_name() -> str:
    adjective = secrets.choice(_ADJECTIVES)
    # A made-up syllable pair keeps free names plentiful however many datasets there are.
    noun = secrets.choice(_NOUNS) + "".join(
        secrets.choice("dfklmnrstv") + secrets.choice("aeiou") for _ in range(2)
    )
    return f"{adjective}-{noun}-{secrets.randbelow(9000) + 1000}"
