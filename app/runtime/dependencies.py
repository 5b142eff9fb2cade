"""Typed parameters for endpoints."""

from collections.abc import AsyncIterator
from typing import Annotated
from urllib.parse import unquote

from fastapi import Depends, Header, Path, Request
from pydantic import BeforeValidator, StringConstraints

from app.database.sessions import ReadSession, WriteSession
from app.kit.schemas import STORABLE, DatasetName, Id, Text
from app.runtime import Caller, Runtime


async def _runtime(request: Request) -> Runtime:
    runtime: Runtime = request.app.state.runtime
    return runtime


async def _caller(request: Request) -> Caller | None:
    """Set from the API key, or from the project that an operator named.

    It is missing only when that project's id is invalid, and then the endpoint never runs.
    """
    caller: Caller | None = request.scope["state"].get("caller")
    return caller


async def _reading(request: Request) -> AsyncIterator[ReadSession]:
    async with request.app.state.runtime.db.read() as session:
        yield session


async def _writing(request: Request) -> AsyncIterator[WriteSession]:
    async with request.app.state.runtime.db.write() as session:
        yield session


def _unescape(value: str) -> str:
    """Routing leaves "/" and "%" escaped, so that a name may contain them."""
    return unquote(value, errors="surrogateescape")


UNESCAPED = BeforeValidator(_unescape)

RuntimeDep = Annotated[Runtime, Depends(_runtime)]
CallerDep = Annotated[Caller, Depends(_caller)]
ReadSessionDep = Annotated[ReadSession, Depends(_reading, scope="function")]
# The "function" scope commits before the response is sent.
WriteSessionDep = Annotated[WriteSession, Depends(_writing, scope="function")]

DatasetPath = Annotated[DatasetName, UNESCAPED, Path(alias="dataset")]
TextPath = Annotated[Text, UNESCAPED, Path()]
ThreadId = Annotated[Id, Path(alias="threadId")]
ProjectId = Annotated[Id, Path(alias="projectId")]
IdempotencyKey = Annotated[
    Annotated[str, StringConstraints(min_length=1, max_length=255), STORABLE] | None,
    Header(
        alias="Idempotency-Key",
        description="A repeat with the same key changes nothing and gets the first reply.",
    ),
]
