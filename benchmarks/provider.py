"""An OpenAI-compatible server, slow or faulty on demand. It reads facts like "I collect X"."""

import asyncio
import json
import random
import re
import socket
from collections import Counter
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass, field
from typing import Any

import uvicorn
from starlette.applications import Starlette
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp

TIMEOUT_SECONDS = 3
_DIMENSIONS = 32
_PREDICATES = {"collect": "collects", "live in": "lives in", "am allergic to": "is allergic to"}


class _Embedded(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield


@asynccontextmanager
async def listening(application: ASGIApp) -> AsyncIterator[str]:
    """Serve in this process on a free loopback port, and yield the URL."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        server = _Embedded(
            uvicorn.Config(
                application, log_config=None, timeout_graceful_shutdown=4, timeout_keep_alive=600
            )
        )
        task = asyncio.create_task(server.serve([listener]))
        while not (server.started or task.done()):
            await asyncio.sleep(0.01)
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            await task


@dataclass
class Provider:
    dice: random.Random = field(default_factory=random.Random)
    # The share of calls that go wrong, and how long each reply of the language model takes.
    faulty: float = 0
    seconds: float = 0
    faults: Counter[str] = field(default_factory=Counter)

    @asynccontextmanager
    async def serving(self) -> AsyncIterator[dict[str, str]]:
        """Yields the settings that point Memshelf at it."""
        routes = [Route("/v1/{call:path}", self._answer, methods=["POST"])]
        async with listening(Starlette(routes=routes)) as url:
            yield {
                "MEMSHELF_LLM": "openai",
                "MEMSHELF_LLM_MODEL": "stand-in",
                "MEMSHELF_LLM_BASE_URL": f"{url}/v1",
                "MEMSHELF_LLM_TIMEOUT_MS": str(1000 * TIMEOUT_SECONDS),
                "MEMSHELF_EMBEDDER": "openai",
                "MEMSHELF_EMBED_MODEL": "stand-in",
                "MEMSHELF_EMBED_BASE_URL": f"{url}/v1",
            }

    async def _answer(self, request: Request) -> Response:
        try:
            body = await request.json()
        except ClientDisconnect:
            return Response()
        if self.dice.random() < self.faulty:
            return await self._go_wrong()
        if "input" in body:
            data = [{"index": i, "embedding": _vector(t)} for i, t in enumerate(body["input"])]
            return JSONResponse({"data": data})
        await asyncio.sleep(self.seconds)
        if "response_format" not in body:
            return _completion("Hello")
        data = json.loads(body["messages"][-1]["content"].split("\n")[1])
        return _completion(json.dumps(_read(data)))

    async def _go_wrong(self) -> Response:
        replies = {
            "timeout": Response(status_code=504),
            "rate limit": JSONResponse({"error": {}}, 429, {"Retry-After": "1"}),
            "server error": JSONResponse({"error": {"message": "Overloaded"}}, 500),
            "not JSON": Response(b"<html>\xff\x00 Bad gateway", media_type="application/json"),
            "prose": _completion("Sure! Here is what I found."),
            "cut off": _completion('{"summary": "The user', "length"),
        }
        fault = self.dice.choice(list(replies))
        self.faults[fault] += 1
        if fault == "timeout":
            await asyncio.sleep(TIMEOUT_SECONDS + 0.2)
        return replies[fault]


def _vector(text: str) -> list[float]:
    dice = random.Random(text)
    return [dice.gauss(0, 1) for _ in range(_DIMENSIONS)]


def _completion(text: str, reason: str = "stop") -> Response:
    message = {"role": "assistant", "content": text}
    choices = [{"index": 0, "finish_reason": reason, "message": message}]
    return JSONResponse({"choices": choices, "usage": {"prompt_tokens": 9, "completion_tokens": 9}})


def _read(data: Any) -> dict[str, Any]:
    if isinstance(data, list):
        return {"verdicts": [{"pair": pair["pair"], "verdict": "neither"} for pair in data]}
    if "messages" not in data:
        return {"citations": [], "known": False, "answer": "Memory does not say."}
    facts = [
        {"subject": "user", "predicate": _PREDICATES[said[1]], "object": said[2]}
        | {"turn": message["turn"], "quote": said[0]}
        for message in data["messages"]
        if (said := re.match(rf"I ({'|'.join(_PREDICATES)}) (\w+)", message.get("user", "")))
    ]
    # A message's text is under its role, which comes last.
    summary = " ".join([*message.values()][-1] for message in data["messages"])
    return {"summary": summary, "facts": facts}
