"""A refused tool call is answered with HTTP 200, so it needs its own entry in the audit log."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from app.kit.errors import Forbidden
from app.runtime import Actor, Caller, Runtime
from app.server.mcp.lenient import Call
from app.tenancy.audit.service import record
from app.text.cleaning import clean_text


@asynccontextmanager
async def refusals_audited(
    runtime: Runtime, caller: Caller, actor: Actor, call: Call, dataset: str
) -> AsyncIterator[None]:
    try:
        yield
    except Forbidden as refusal:
        async with runtime.db.write() as session:
            await record(
                session,
                actor,
                (call.request_context.params or {})["name"],
                status=refusal.status,
                project_id=caller.project_id,
                dataset=clean_text(dataset),
            )
        raise
