"""Operations are written once, as generators that yield requests. These two classes run them."""

import asyncio
import os
import random
import re
import sys
import time
import warnings
from base64 import b64encode
from collections.abc import AsyncIterator, Awaitable, Callable, Generator, Iterator, Mapping
from copy import copy
from dataclasses import dataclass
from datetime import date
from functools import update_wrapper
from json import dumps
from typing import Any, ClassVar, Concatenate, Generic, ParamSpec, Self, TypeVar, overload
from urllib.parse import quote
from uuid import uuid4

import httpx

from memshelf_client.errors import ApiError, AuthError, MemshelfWarning, NetworkError

P = ParamSpec("P")
R = TypeVar("R")


@dataclass(frozen=True)
class Request:
    method: str
    path: str
    params: dict[str, Any]
    body: bytes | None
    content_type: str
    extra_seconds: float


@dataclass(frozen=True)
class Upload:
    content: bytes
    content_type: str
    # Added to the client's timeout.
    extra_seconds: float = 0


# Work that blocks, such as reading a file. The async client does it in a thread.
Blocking = Callable[[], object]
Steps = Generator[Request | Blocking, Any, R]


def wire(fields: dict[str, Any]) -> dict[str, Any]:
    """Python's names as the API's. `from_` stands for `from`."""
    return {re.sub(r"_(\w?)", lambda m: m[1].upper(), name): v for name, v in fields.items()}


def as_json(value: Any) -> Any:
    """For what `json` cannot write by itself: times, bytes, and libraries' message objects."""
    if hasattr(value, "model_dump"):
        # LangChain's `artifact` is whatever a tool kept back from the model.
        return value.model_dump(mode="json", by_alias=True, exclude_none=True, exclude={"artifact"})
    if isinstance(value, bytes):
        return b64encode(value).decode()
    if isinstance(value, Mapping):
        return dict(value)
    if hasattr(value, "isoformat"):
        return value.isoformat()
    raise TypeError(f"A {type(value).__name__} cannot be sent as JSON")


def send(
    route: str, /, *ids: str, upload: Upload | None = None, extra_seconds: float = 0, **fields: Any
) -> Steps[Any]:
    """`route` is as in the OpenAPI document, and `ids` fill in its path in order."""
    method, template = route.split()
    # "." and ".." would be taken for steps in the path.
    escaped = iter(quote(str(i), safe="").replace(".", "%2E") for i in ids)
    path, values = re.sub(r"{\w+}", lambda _: next(escaped), template), wire(fields)
    if method in ("GET", "DELETE") or upload:
        params = {name: _in_query(value) for name, value in values.items() if value is not None}
        body = upload.content if upload else None
    else:
        params, body = {}, dumps(values, default=as_json).encode()
    content_type = upload.content_type if upload else "application/json"
    extra_seconds += upload.extra_seconds if upload else (values.get("timeoutMs") or 0) / 1000
    reply = yield Request(method, path, params, body, content_type, extra_seconds)
    # A list names the filters that it ignored.
    if method == "GET" and isinstance(reply, dict):
        _warn_of(reply)
    return reply


def _in_query(value: Any) -> Any:
    if isinstance(value, Mapping):
        return dumps(value, default=as_json, separators=(",", ":"))
    return value.isoformat() if isinstance(value, date) else value


def warned(steps: Steps[Any]) -> Steps[Any]:
    reply = yield from steps
    _warn_of(reply)
    return reply


def _warn_of(reply: Any) -> None:
    """Issues each of the reply's `warnings`, from the line that called this package."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__package__") == __package__:
        frame, level = frame.f_back, level + 1
    # An older server sends none.
    for text in reply.get("warnings", ()):
        warnings.warn(text, MemshelfWarning, stacklevel=level)


class _Transport:
    _http_class: ClassVar[Any]

    def __init__(
        self,
        api_key: str | None = None,
        base_url: str | None = None,
        *,
        timeout: float = 60,
        max_retries: int = 2,
        **httpx_options: Any,
    ) -> None:
        """Falls back on MEMSHELF_API_KEY and MEMSHELF_BASE_URL, then their MEMORY_SODA_ twins."""
        key = api_key or _setting("API_KEY")
        self._timeout, self._max_retries = timeout, max_retries
        self._http = self._http_class(
            base_url=base_url or _setting("BASE_URL") or "http://localhost:3004",
            headers={"Authorization": f"Bearer {key}"} if key else {},
            **httpx_options,
        )

    def with_options(self, *, timeout: float, max_retries: int) -> Self:
        """A client that shares this one's connections."""
        other = copy(self)
        other._timeout, other._max_retries = timeout, max_retries
        return other

    def _attempts(self, steps: Steps[R]) -> Generator[httpx.Request | float | Blocking, Any, R]:
        """Yields what to send, how long to sleep and what to call. It is sent each outcome."""
        reply = None
        while True:
            try:
                request = steps.send(reply)
            except StopIteration as done:
                result: R = done.value
                return result
            if isinstance(request, Request):
                reply = yield from self._retried(request)
            else:
                reply = yield request

    def _retried(self, request: Request) -> Generator[httpx.Request | float, Any, Any]:
        built = self._http.build_request(
            request.method,
            request.path,
            params=request.params,
            content=request.body,
            # One key for every attempt, so a retry cannot store anything twice.
            headers={"Content-Type": request.content_type, "Idempotency-Key": str(uuid4())},
            timeout=self._timeout + request.extra_seconds,
        )
        attempt = 0
        while True:
            outcome = yield built
            failed = isinstance(outcome, Exception)
            if attempt == self._max_retries or not (
                failed or outcome.status_code == 429 or outcome.is_server_error
            ):
                return _result(outcome)
            asked = "" if failed else outcome.headers.get("retry-after", "")
            yield float(asked) if asked.isdigit() else 0.25 * 2**attempt * random.uniform(1, 1.5)
            attempt += 1


def _setting(name: str) -> str | None:
    return os.environ.get(f"MEMSHELF_{name}") or os.environ.get(f"MEMORY_SODA_{name}")


def _result(outcome: httpx.Response | Exception) -> Any:
    if isinstance(outcome, Exception):
        raise NetworkError(f"Cannot reach Memshelf: {outcome!r}") from outcome
    try:
        body = outcome.json()
    except ValueError:
        raise ApiError(outcome.status_code, outcome.text) from None
    if not outcome.is_success:
        raise (AuthError if outcome.status_code in (401, 403) else ApiError)(
            outcome.status_code, body
        )
    return body


@dataclass(frozen=True)
class Pages(Generic[R]):
    """A list that goes on: `fetch` takes the parameters that `following` finds in a page."""

    fetch: Callable[..., Steps[Any]]
    key: str
    following: Callable[[Any], dict[str, Any] | None] = lambda page: (
        {"cursor": page["nextCursor"]} if page["nextCursor"] else None
    )


class Sync(_Transport):
    _http_class = httpx.Client

    def run(self, steps: Steps[R]) -> R:
        attempts = self._attempts(steps)
        outcome: object = None
        while True:
            try:
                step = attempts.send(outcome)
                if isinstance(step, float):
                    time.sleep(step)
                else:
                    outcome = step() if callable(step) else self._http.send(step)
            except httpx.TransportError as error:
                outcome = error
            except StopIteration as done:
                result: R = done.value
                return result

    def items(self, pages: Pages[R]) -> Iterator[R]:
        position: dict[str, Any] | None = {}
        while position is not None:
            page = self.run(pages.fetch(**position))
            yield from page[pages.key]
            position = pages.following(page)

    def close(self) -> None:
        self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class Async(_Transport):
    _http_class = httpx.AsyncClient

    async def run(self, steps: Steps[R]) -> R:
        attempts = self._attempts(steps)
        outcome: object = None
        while True:
            try:
                step = attempts.send(outcome)
                if isinstance(step, float):
                    await asyncio.sleep(step)
                elif callable(step):
                    outcome = await asyncio.to_thread(step)
                else:
                    outcome = await self._http.send(step)
            except httpx.TransportError as error:
                outcome = error
            except StopIteration as done:
                result: R = done.value
                return result

    async def items(self, pages: Pages[R]) -> AsyncIterator[R]:
        position: dict[str, Any] | None = {}
        while position is not None:
            page = await self.run(pages.fetch(**position))
            for item in page[pages.key]:
                yield item
            position = pages.following(page)

    async def close(self) -> None:
        await self._http.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()


class operation(Generic[P, R]):
    """A method that returns its result on a sync client, and an awaitable on an async one."""

    def __init__(self, steps: Callable[Concatenate[Any, P], Steps[R]]) -> None:
        self._steps = steps

    @overload
    def __get__(self, client: Sync, owner: type) -> Callable[P, R]: ...
    @overload
    def __get__(self, client: Async, owner: type) -> Callable[P, Awaitable[R]]: ...
    def __get__(self, client: Any, owner: type) -> Any:
        return _bound(client, "run", self._steps)


class listing(Generic[P, R]):
    """A method that returns an iterator, sync or async, which fetches pages as it goes."""

    def __init__(self, pages: Callable[Concatenate[Any, P], Pages[R]]) -> None:
        self._pages = pages

    @overload
    def __get__(self, client: Sync, owner: type) -> Callable[P, Iterator[R]]: ...
    @overload
    def __get__(self, client: Async, owner: type) -> Callable[P, AsyncIterator[R]]: ...
    def __get__(self, client: Any, owner: type) -> Any:
        return _bound(client, "items", self._pages)


def _bound(client: Any, runner: str, function: Any) -> Any:
    if client is None:
        return function
    method = function.__get__(client)
    return update_wrapper(
        lambda *args, **kwargs: getattr(client, runner)(method(*args, **kwargs)), method
    )
