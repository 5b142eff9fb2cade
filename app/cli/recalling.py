"""The work of `memshelf recall`, in the command or in a server, and `memshelf answer`."""

import json
from contextlib import AbstractAsyncContextManager

from app.cli import server_socket
from app.cli.datasets import caller_in, existing, opened
from app.cli.recall import RecallOptions, warn
from app.config.settings import Settings
from app.kit import tracing
from app.kit.slots import current_tenant
from app.kit.terminal import terminal
from app.memory.answers import service as answering
from app.memory.answers.schemas import AnswerRequest
from app.memory.documents.schemas import DocumentFilter
from app.memory.recall import service as recalling
from app.memory.recall.schemas import Extra, RecallRequest
from app.runtime import Caller, Runtime


async def recall_alone(settings: Settings, options: RecallOptions) -> str:
    request = _request(options)
    async with opened(settings, options.project) as (runtime, caller):
        return await _recall(runtime, caller, request)


def answering_commands(runtime: Runtime) -> AbstractAsyncContextManager[None]:
    async def reply(question: str) -> str:
        options = RecallOptions(**json.loads(question))
        current_tenant.set("commands")
        with tracing.span("memshelf recall", "SERVER"):
            caller = await caller_in(runtime, options.project)
            current_tenant.set(caller.project_id)
            return await _recall(runtime, caller, _request(options))

    return server_socket.answering(runtime.settings, reply)


def _request(options: RecallOptions) -> RecallRequest:
    extras: list[Extra] = ["profile"] if options.profile else []
    extras += ["raw", "messages", "notes", "documents", "records"] if options.as_json else []
    return RecallRequest(
        dataset=options.dataset,
        shared_datasets=options.shared,
        where=DocumentFilter(where=options.where).where,
        query=options.question,
        max_tokens=options.max_tokens,
        rerank=options.rerank,
        include=extras,
        briefs=options.briefs,
    )


async def _recall(runtime: Runtime, caller: Caller, request: RecallRequest) -> str:
    await existing(runtime, caller, request.dataset)
    if request.rerank:
        await runtime.providers.reranker.load()
    reply = await recalling.recall(runtime, caller, request)
    return reply.model_dump_json(by_alias=True, indent=2)


async def answer(
    settings: Settings, project: str | None, request: AnswerRequest, *, as_json: bool
) -> None:
    async with opened(settings, project) as (runtime, caller):
        await existing(runtime, caller, request.dataset)
        reply = await answering.answer(runtime, caller, request)
    warn(reply.warnings, reply.degraded)
    if as_json:
        print(reply.model_dump_json(by_alias=True, indent=2))
        return
    cited = "\n".join(dict.fromkeys(f"- {citation.text}" for citation in reply.citations))
    print(f"{reply.answer}\n\n{cited}".rstrip(), flush=True)
    terminal.print(f"It took {reply.tokens.total:,} tokens in {reply.calls} call(s).")
