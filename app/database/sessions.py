"""The two kinds of session. A function's signature says whether it may write."""

from collections.abc import Mapping
from typing import Any, Protocol, TypeVar, TypeVarTuple
from uuid import UUID

from sqlalchemy import CompoundSelect, Result, ScalarResult, Select, event
from sqlalchemy.ext.asyncio import AsyncConnection, AsyncScalarResult, AsyncSession
from sqlalchemy.orm import ORMExecuteState, Session
from sqlalchemy.sql.selectable import ForUpdateParameter

_T = TypeVar("_T")
_Columns = TypeVarTuple("_Columns")
_Key = UUID | tuple[object, ...]

WriteSession = AsyncSession


class ReadSession(Protocol):
    """What is left of a session without its ways to write. A `WriteSession` is one too."""

    @property
    def info(self) -> dict[Any, Any]: ...

    async def execute(
        self,
        statement: Select[*_Columns] | CompoundSelect[*_Columns],
        params: Mapping[str, object] | None = None,
    ) -> Result[*_Columns]: ...

    async def scalar(self, statement: Select[_T]) -> _T | None: ...

    async def scalars(self, statement: Select[_T]) -> ScalarResult[_T]: ...

    async def stream_scalars(self, statement: Select[_T]) -> AsyncScalarResult[_T]: ...

    async def get(
        self, entity: type[_T], ident: _Key, *, with_for_update: ForUpdateParameter = None
    ) -> _T | None: ...

    async def get_one(self, entity: type[_T], ident: _Key) -> _T: ...


Reader = ReadSession | AsyncConnection


class ReadOnlyViolation(RuntimeError):
    pass


class ReadOnlyGuard(Session):
    """Refuses at run time what the type checker cannot see, such as a change to a loaded row."""


@event.listens_for(ReadOnlyGuard, "do_orm_execute")
def _refuse_statement(state: ORMExecuteState) -> None:
    if not state.is_select:
        raise ReadOnlyViolation("A read session can only SELECT")


@event.listens_for(ReadOnlyGuard, "before_flush")
def _refuse_flush(*_: object) -> None:
    raise ReadOnlyViolation("A row was changed in a read session")
