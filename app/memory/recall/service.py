"""Recall, as a line of steps: understand the query, rank and load, choose, write the reply."""

import json
from collections.abc import Mapping
from dataclasses import replace
from uuid import UUID

from app.memory.notes.search import BELOW_THRESHOLD, mark_recalled
from app.memory.recall.context.choosing import Choice, choose
from app.memory.recall.query.understanding import Search, in_shared, understand
from app.memory.recall.reply import empty_reply, write_reply
from app.memory.recall.retrieval.candidates import Candidates, retrieve
from app.memory.recall.retrieval.merging import merge
from app.memory.recall.schemas import Recall, RecallRequest
from app.memory.sources.notes import NOTES
from app.runtime import Caller, Runtime
from app.runtime.log_writers import Recalled
from app.runtime.meter import Meter
from app.search.query import Hit
from app.tenancy.datasets.service import DatasetRef, find_dataset, find_shared

_NO_DATASET = UUID(int=0)


async def recall(runtime: Runtime, caller: Caller, request: RecallRequest) -> Recall:
    names = [name for name in dict.fromkeys(request.shared_datasets) if name != request.dataset]
    async with runtime.db.read() as session:
        own = await find_dataset(session, caller, request.dataset)
        shared = await find_shared(session, caller, names)
    if shared and own is None:
        # A new user still reads the shared datasets, under the project's settings.
        own = replace(next(iter(shared.values())), id=_NO_DATASET, name=request.dataset)
    meter = runtime.meter(caller, own, "recall")
    with meter.span() as counts:
        reply = await _answer(runtime, meter, own, shared, request) if own else empty_reply(request)
        if own:
            counts.update(facts=reply.fact_count, tokens=reply.token_count)
    reply.warnings += request.warnings() + [
        f"The shared dataset {json.dumps(name, ensure_ascii=False)} does not exist."
        for name in names
        if name not in shared
    ]
    return reply


async def _answer(
    runtime: Runtime,
    meter: Meter,
    own: DatasetRef,
    shared: Mapping[str, DatasetRef],
    request: RecallRequest,
) -> Recall:
    search = await understand(runtime, meter, own, request)
    searches = {name: await in_shared(search, each) for name, each in shared.items()}
    found = merge(
        await retrieve(search),
        {name: await retrieve(each) for name, each in searches.items() if each},
    )
    with search.trace.stage("context"):
        choice = await choose(search, found)
    reply = await write_reply(search, found, choice)
    shown = {excerpt.id for excerpt in choice.block.excerpts}
    used = [
        note
        for place, note in enumerate(found.notes.notes)
        if (place < request.note_limit or note.id in shown) and note.dataset_id == own.id
    ]
    await mark_recalled(runtime, used)
    _log(search, found, choice, reply.token_count)
    return reply


def _log(search: Search, found: Candidates, choice: Choice, token_count: int) -> None:
    # An app's query is usually its user's latest message, which is not ours to copy unasked.
    keep = search.settings.retention.keep_queries or search.meter.caller.channel == "dashboard"
    keep |= "notes" in search.request.include
    listed = {each.id for each in choice.outcomes}
    entries = [
        Recalled(each.kind, found.hits[each.id], each.left_out, found.origins.get(each.id))
        for each in choice.outcomes
    ]
    # What is in the block without having been ranked for the query.
    block = choice.block
    unranked = [("fact", fact.fact_id) for fact in block.profile.facts]
    unranked += [(NOTES.kind, note.note_id) for note in block.profile.shown.notes]
    unranked += [(each.kind, each.id) for each in block.excerpts if each.kind != "episode"]
    entries += [
        Recalled(kind, Hit(row_id, 0, {}), None, found.origins.get(row_id))
        for kind, row_id in unranked
        if row_id not in listed
    ]
    entries += [Recalled(NOTES.kind, hit, BELOW_THRESHOLD) for hit in found.notes.below]
    search.runtime.recalls.add(
        search.searcher,
        search.meter.masked((search.request.query or "").strip()) if keep else None,
        scope_ids=[ref.scope_id or ref.scope for ref in search.request.scopes or []],
        entries=entries,
        token_count=token_count,
    )
