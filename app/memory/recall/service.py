"""Recall, as a line of steps: understand the query, rank and load, choose, write the reply."""

from app.memory.notes.search import BELOW_THRESHOLD, mark_recalled
from app.memory.recall.choosing import Choice, choose
from app.memory.recall.reply import empty_reply, write_reply
from app.memory.recall.retrieval import Candidates, retrieve
from app.memory.recall.schemas import Recall, RecallRequest
from app.memory.recall.understanding import Search, understand
from app.runtime import Caller, Runtime
from app.tenancy.datasets.service import find_dataset


async def recall(runtime: Runtime, caller: Caller, request: RecallRequest) -> Recall:
    async with runtime.db.read() as session:
        dataset = await find_dataset(session, caller, request.dataset)
    meter = runtime.meter(caller, dataset, "recall")
    with meter.span() as counts:
        if dataset is None:
            return empty_reply(request)
        search = await understand(runtime, meter, dataset, request)
        found = await retrieve(search)
        with search.trace.stage("context"):
            choice = await choose(search, found)
        reply = await write_reply(search, found, choice)
        shown = {excerpt.id for excerpt in choice.block.excerpts}
        await mark_recalled(
            runtime,
            [
                note
                for place, note in enumerate(found.notes.notes)
                if place < request.note_limit or note.id in shown
            ],
        )
        _log(search, found, choice, reply.token_count)
        counts.update(facts=reply.fact_count, tokens=reply.token_count)
        return reply


def _log(search: Search, found: Candidates, choice: Choice, token_count: int) -> None:
    # An app's query is usually its user's latest message, which is not ours to copy unasked.
    keep = search.settings.retention.keep_queries or search.meter.caller.channel == "dashboard"
    keep |= "notes" in search.request.include
    search.runtime.recalls.add(
        search.searcher,
        search.meter.masked((search.request.query or "").strip()) if keep else None,
        scope_ids=[ref.scope_id or ref.scope for ref in search.request.scopes or []],
        injected=[(c.kind, found.hits[c.id]) for c in choice.explained if c.left_out is None],
        left_out=[
            *((c.kind, found.hits[c.id], c.left_out) for c in choice.explained if c.left_out),
            *(("note", hit, BELOW_THRESHOLD) for hit in found.notes.below),
        ],
        token_count=token_count,
    )
