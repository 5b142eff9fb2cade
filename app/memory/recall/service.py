"""Recall, as a line of steps: understand the query, rank and load, choose, write the reply."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple
from uuid import UUID

from app.memory.notes.search import BELOW_THRESHOLD, mark_recalled
from app.memory.recall.context.choosing import Choice, choose
from app.memory.recall.query.needs import Need
from app.memory.recall.query.understanding import Search, in_shared, understand
from app.memory.recall.reply import empty_reply, write_reply
from app.memory.recall.retrieval.briefs import named_briefs
from app.memory.recall.retrieval.candidates import Candidates, retrieve
from app.memory.recall.retrieval.merging import merge
from app.memory.recall.retrieval.records import add_named_records, add_records
from app.memory.recall.schemas import Recall, RecallRequest, SearchOptions
from app.memory.sources.notes import NOTES
from app.memory.sources.records import RECORDS
from app.runtime import Caller, Runtime
from app.runtime.log_writers import Recalled
from app.runtime.meter import Meter
from app.search.query import Hit
from app.tenancy.datasets.service import DatasetRef, find_dataset, find_shared

_NO_DATASET = UUID(int=0)


@dataclass(frozen=True)
class Reach:
    """The datasets that a caller's request may read."""

    # None if there is nothing to search.
    own: DatasetRef | None
    shared: Mapping[str, DatasetRef] = field(default_factory=dict)
    warnings: Sequence[str] = ()


class Found(NamedTuple):
    search: Search
    candidates: Candidates
    choice: Choice
    warnings: Sequence[str]


async def recall(
    runtime: Runtime, caller: Caller, request: RecallRequest, need: Need | None = None
) -> Recall:
    reach = await reach_of(runtime, caller, request)
    meter = runtime.meter(caller, reach.own, "recall")
    with meter.span() as counts:
        if reach.own:
            found = await find(runtime, meter, reach, request, need)
            reply = await write_reply(found.search, found.candidates, found.choice)
            await keep_record(found, reply.token_count)
            reply.warnings += found.warnings
            counts.update(facts=reply.fact_count, tokens=reply.token_count)
        else:
            reply = empty_reply(request)
    reply.warnings += [*request.warnings(), *reach.warnings]
    return reply


async def reach_of(runtime: Runtime, caller: Caller, request: SearchOptions) -> Reach:
    names = [name for name in dict.fromkeys(request.shared_datasets) if name != request.dataset]
    async with runtime.db.autocommit() as connection:
        own = await find_dataset(connection, caller, request.dataset)
        shared = await find_shared(connection, caller, names)
    if shared and own is None:
        # A new user still reads the shared datasets, under the project's settings.
        own = replace(next(iter(shared.values())), id=_NO_DATASET, name=request.dataset)
    warnings = [
        f"The shared dataset {json.dumps(name, ensure_ascii=False)} does not exist."
        for name in names
        if name not in shared
    ]
    return Reach(own, shared, warnings)


async def find(
    runtime: Runtime, meter: Meter, reach: Reach, request: RecallRequest, need: Need | None = None
) -> Found:
    """Every step up to the block. `need` is for a caller who knows more than the wording shows."""
    assert reach.own
    search = await understand(runtime, meter, reach.own, request, need)
    searches = {name: await in_shared(search, each) for name, each in reach.shared.items()}
    found = merge(
        await retrieve(search),
        {name: await retrieve(each) for name, each in searches.items() if each},
    )
    everywhere: dict[str | None, Search] = {None: search}
    everywhere.update((name, each) for name, each in searches.items() if each)
    with search.trace.stage("records"):
        found = await add_records(everywhere, found)
    warnings: list[str] = []
    if request.briefs:
        briefs, warnings = await named_briefs(search)
        found = replace(found, profile=found.profile.model_copy(update={"briefs": briefs}))
    with search.trace.stage("context"):
        choice = await choose(search, found)
        if named := await add_named_records(everywhere, found, choice.offered):
            found, choice = named, await choose(search, named)
    return Found(search, found, choice, warnings)


async def keep_record(found: Found, token_count: int) -> None:
    """Counts the notes as recalled, and adds the search to the dataset's recent recalls."""
    search, shown = found.search, {excerpt.id for excerpt in found.choice.block.excerpts}
    used = [
        note
        for place, note in enumerate(found.candidates.notes.notes)
        if (place < search.request.note_limit or note.id in shown)
        and note.dataset_id == search.dataset.id
    ]
    await mark_recalled(search.runtime, used)
    _log(search, found.candidates, found.choice, token_count)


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
    unranked += [(RECORDS.kind, each.version_id) for each in block.profile.shown.records]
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
