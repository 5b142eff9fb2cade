"""The MCP tools and their resource. Both transports serve this one set."""

from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from datetime import datetime
from importlib.metadata import version
from importlib.resources import files
from typing import Annotated
from uuid import UUID

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from pydantic import Field, TypeAdapter, ValidationError, WithJsonSchema

from app.database.engine import is_outage
from app.database.models import Note
from app.kit import clock
from app.kit.errors import MemshelfError, first_problem
from app.kit.schemas import DateOrInstant, SaidAt
from app.memory.notes import service
from app.memory.notes.lifecycle import erase_notes
from app.memory.notes.schemas import NoteCreate, NoteUpdate, ScopeName
from app.server.mcp import results
from app.server.mcp.agent_memory import AgentMemory
from app.server.mcp.argument_types import Opened, WhereArgument, hints
from app.server.mcp.document_tools import add_document_tools
from app.server.mcp.lenient import Call, LenientServer, unknown_arguments
from app.server.mcp.refusals import refusals_audited
from app.tenancy.audit.service import record
from app.tenancy.datasets.service import Lock

Opener = Callable[[Call], Awaitable[AgentMemory]]

# Clients hand these schemas on to a model's API, and Gemini's refuses much of JSON Schema.
RequestId = Annotated[
    UUID, WithJsonSchema({"type": "string", "description": "From ingest_memory."})
]
DocId = Annotated[int, Field(ge=0, description="From save_memory or query_memory.")]
SessionId = Annotated[str | None, Field(description="Any id for this task's own notes.")]
Budget = Annotated[int, Field(ge=1, le=1_000_000)]


def create_mcp_server(opener: Opener, warnings: Sequence[str] = ()) -> LenientServer:
    server = LenientServer(
        "memshelf",
        version=version("memshelf"),
        instructions="Lasting memory. Call get_prelude when you start and query_memory before you "
        "work something out. recall also searches documents and shared knowledge. The resource "
        "memory://usage-guidelines says what to save."
        + "".join(f"\nTell the user: {warning}" for warning in warnings),
        log_level=None,
    )

    @server.resource("memory://usage-guidelines", mime_type="text/markdown")
    def usage_guidelines() -> str:
        """When and what an agent should save."""
        return files("app.server.mcp").joinpath("guidelines.md").read_text()

    @asynccontextmanager
    async def opened(call: Call, dataset: str | None = None) -> AsyncIterator[AgentMemory]:
        """Our errors reach the agent in words that it can act on.

        `dataset` is the one that the tool was asked for, if it takes one.
        """
        try:
            memory = await opener(call)
            about = dataset or memory.dataset
            async with refusals_audited(memory.runtime, memory.caller, memory.actor, call, about):
                yield memory
        except MemshelfError as error:
            raise ToolError(str(error)) from None
        except ValidationError as error:
            raise ToolError(first_problem(error)) from None
        except Exception as error:
            if is_outage(error):
                raise ToolError("The memory store cannot be reached. Try again.") from None
            raise

    server.takes_blanks = frozenset({"update_memory"})
    _add_writing_tools(server, opened)
    _add_reading_tools(server, opened)
    add_document_tools(server, opened)
    return server


def _add_writing_tools(server: MCPServer[None], opened: Opened) -> None:
    @server.tool(annotations=hints())
    async def save_memory(
        category: str,
        topic: str,
        content: str,
        call: Call,
        scope: ScopeName = "project",
        session_id: SessionId = None,
    ) -> results.Added:
        """Save something worth knowing later. The same content again is the same memory.

        The reply names any older memories on the topic that it contradicts.
        """
        async with opened(call) as memory:
            place = dict(memory.scope(scope, session_id))
            body = NoteCreate(**place, category=category, title=topic, content=content)
            note = await memory.save(body)
            older = [
                results.Contradicted(
                    doc_id=each.number,
                    topic=each.title or "",
                    content=each.content,
                    timestamp=results.plain_time(each.created_at),
                )
                for each in await memory.contradicted_by(note)
            ]
        return results.Added(
            **dict(_saved(note)), contradicts=older, warnings=service.merge_warnings(note, body)
        )

    @server.tool(annotations=hints())
    async def ingest_memory(
        content: str,
        call: Call,
        timestamp: Annotated[str | None, Field(description="RFC 3339. Now, if absent.")] = None,
    ) -> results.Ingested:
        """Remember something that the user said or did, with its date. It is read for facts."""
        moment = _moment(timestamp) if timestamp else None
        async with opened(call) as memory:
            place = dict(memory.scope("project", None))
            body = NoteCreate(
                **place, content=content, created_at=moment, dated=True, extract_facts=True
            )
            note = await memory.save(body)
        unread = "The timestamp is not RFC 3339, so the current time was used."
        return results.Ingested(
            request_id=str(note.id), warning=unread if timestamp and not moment else None
        )

    @server.tool(annotations=hints(destroys=True))
    async def update_memory(
        doc_id: DocId,
        call: Call,
        category: str | None = None,
        topic: str | None = None,
        content: str | None = None,
    ) -> results.Updated:
        """Change a memory. What is left out stays as it is."""
        fields = {"category": category, "title": topic, "content": content}
        given = {name: text for name, text in fields.items() if text is not None}
        # An empty text beside others is filler. Alone, it can only mean to clear the field.
        if len(given) > 1:
            given = {name: text for name, text in given.items() if text.strip()}
        if not given:
            raise ToolError("Give at least one of category, topic and content.")
        async with (
            opened(call) as memory,
            memory.note(doc_id, Lock.EXCLUSIVE) as (session, dataset, note),
        ):
            body = NoteUpdate.model_validate(given)
            await service.update_note(session, memory.runtime, dataset, note, body)
        return results.Updated(**dict(_saved(note)), message="Memory updated")

    @server.tool(annotations=hints())
    async def verify_memory(doc_id: DocId, call: Call) -> results.Changed:
        """Record that a memory was checked and is still true."""
        async with opened(call) as memory, memory.note(doc_id, Lock.SHARED) as (_, _, note):
            note.last_verified_at = clock.now()
        return results.Changed(doc_id=doc_id, message="Memory verified")

    @server.tool(annotations=hints(destroys=True))
    async def delete_memory(doc_id: DocId, call: Call) -> results.Done:
        """Erase a memory for good, with any facts that came from it."""
        async with (
            opened(call) as memory,
            memory.note(doc_id, Lock.EXCLUSIVE) as (session, dataset, note),
        ):
            await erase_notes(session, memory.runtime, dataset, Note.id == note.id)
            await record(
                session,
                memory.actor,
                "delete_memory",
                project_id=dataset.project_id,
                dataset=dataset.name,
                details={"docId": doc_id},
            )
        return results.Done(message=f"Memory {doc_id} deleted")

    @server.tool(annotations=hints())
    async def promote_memory(doc_id: DocId, scope: ScopeName, call: Call) -> results.Changed:
        """Move a memory to a wider scope: session, project, global, long_term. It is one-way."""
        async with opened(call) as memory:
            note = await memory.promote(doc_id, memory.scope(scope, None))
        message = f"Memory is now in the {scope} scope"
        if note.number != doc_id:
            message += f", merged into memory {note.number}, which keeps its topic and category"
        return results.Changed(doc_id=note.number, message=message)

    @server.tool(annotations=hints())
    async def pin_memory(doc_id: DocId, call: Call, pinned: bool = True) -> results.Changed:
        """Keep a memory from being pruned, or with pinned=false let it be."""
        async with opened(call) as memory, memory.note(doc_id, Lock.SHARED) as (_, _, note):
            note.pinned = pinned
        return results.Changed(
            doc_id=doc_id, message="Memory pinned" if pinned else "Memory unpinned"
        )


def _add_reading_tools(server: MCPServer[None], opened: Opened) -> None:
    @server.tool(annotations=hints(reads=True))
    async def query_memory(
        query: str,
        call: Call,
        top_k: Annotated[int, Field(ge=1, le=100)] = 3,
        session_id: SessionId = None,
    ) -> list[results.Memory]:
        """Search saved memories by meaning and by words, best first. For documents, use recall."""
        async with opened(call) as memory:
            notes = await memory.search(query, top_k, session_id)
        return [
            results.Memory(
                id=note.doc_id,
                category=note.category or "",
                topic=note.title or "",
                content=note.content,
                timestamp=results.plain_time(note.created_at),
                last_verified=results.plain_time(note.last_verified_at or note.created_at),
                score=note.relevance_score,
                dataset=shared,
            )
            for note, shared in notes
        ]

    @server.tool(annotations=hints(reads=True))
    async def recall(
        call: Call, query: str | None = None, max_tokens: Budget = 1500, where: WhereArgument = None
    ) -> results.Recalled:
        """Facts, notes, documents and past conversation on a subject, as one dated block.

        It opens with who the user is, their constraints and standing requests, and pinned notes.
        Shared datasets are searched too, and each line from one says so.
        """
        async with opened(call) as memory:
            found = await memory.context(query, max_tokens, where=where)
        found.warnings += unknown_arguments(call, ("query", "max_tokens", "where"))
        return found

    @server.tool(annotations=hints(reads=True))
    async def answer(question: str, call: Call, where: WhereArgument = None) -> results.Answered:
        """Have the server's language model answer a question from memory, with citations.

        It is slower than recall and costs tokens. Use it for summaries and counts.
        """
        async with opened(call) as memory:
            reply = await memory.answer(question, where=where)
        return results.Answered(
            answer=reply.answer,
            known=reply.known,
            citations=[results.Cited(**dict(citation)) for citation in reply.citations],
            tokens=reply.tokens.total,
            warnings=reply.warnings + unknown_arguments(call, ("question", "where")),
        )

    @server.tool(annotations=hints(reads=True))
    async def get_prelude(call: Call, max_tokens: Budget = 2000) -> results.ContextBlock:
        """The long-term memories, to load when a session starts."""
        async with opened(call) as memory:
            return await memory.prelude(max_tokens)

    @server.tool(annotations=hints(reads=True))
    async def get_request_status(request_id: RequestId, call: Call) -> results.RequestState:
        """How far the work for an ingest_memory request has got."""
        async with opened(call) as memory:
            return await memory.request_state(request_id)


def _saved(note: Note) -> results.Saved:
    return results.Saved(doc_id=note.number, topic=note.title or "", category=note.category or "")


def _moment(timestamp: str) -> datetime | None:
    try:
        moment = TypeAdapter(DateOrInstant).validate_python(timestamp.strip().upper())
        plausible: datetime = TypeAdapter(SaidAt).validate_python(moment)
    except ValidationError:
        return None
    return plausible
