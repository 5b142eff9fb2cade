"""Finds the records that a query needs, those in the profile, and those that other lines name."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import TypeVar
from uuid import UUID

from sqlalchemy import func, select

from app.database.models import RecordVersion
from app.database.statements import is_in
from app.database.where import matching
from app.kit.threads import by_size
from app.memory.recall.query.needs import Need
from app.memory.recall.query.understanding import Search
from app.memory.recall.ranking.records import DIGITS_ELSEWHERE, DIGITS_IN_A_QUESTION, RecordSearch
from app.memory.recall.retrieval.candidates import Candidates
from app.memory.recall.schemas import Profile, RecalledRecord
from app.memory.sources.records import RECORDS, holds_at
from app.search.corpus import Corpus
from app.search.filters import Filter, everything, only_selected
from app.search.query import Hit
from app.text.identifiers import spans_in
from app.text.terms import stem, terms

_T = TypeVar("_T")
# The searches of a recall, by the name of a shared dataset, and None for the user's own.
Searches = Mapping[str | None, Search]

# The least closeness. Small talk gets no record, unless it names one.
_FOR_TASKS = {Need.TASK: 0.43, Need.BACKGROUND: 0.43, Need.CLOSE_MATCH: 0.62}
# For a question, with at least some of its words, and without.
_BY_WORDS = 0.32
_BY_MEANING = 0.38
_SOME_WORDS = 0.1
# What is this far behind the best record adds nothing.
_GAP = 0.09
_GAP_IN_A_LIST = 0.18
_RUNNERS_UP = 10
_PLURAL = re.compile(r"\w+s\b")
_IN_PROFILE = 100
# Looking for ids takes so many times as long as other work on a text.
_SPAN_COST = 10


def _with_records(searches: Searches) -> Searches:
    return {
        origin: search
        for origin, search in searches.items()
        if RECORDS.corpus.name in search.searcher.revisions
    }


async def add_records(searches: Searches, found: Candidates) -> Candidates:
    """A record was not said in a thread, so only `where`, `validAt` and `asOf` narrow it."""
    if not (holding := _with_records(searches)):
        return found
    search = searches[None]
    hits: dict[UUID, Hit] = {}
    rows: dict[UUID, RecordVersion] = {}
    origins = dict(found.origins)
    for origin, each in holding.items():
        own = [hit for hit in await _rank(each) if hit.id not in hits]
        rows |= await _load(each, [hit.id for hit in own])
        hits |= {hit.id: hit for hit in own if hit.id in rows}
        origins |= {hit.id: origin for hit in own if origin is not None}
    ranked = sorted(
        _as_spelt(list(rows.values()), hits, search.request.query or ""),
        key=lambda row: ("id" not in hits[row.id].signals, -hits[row.id].score),
    )
    profile = found.profile
    if "profile" in search.request.include and None in holding:
        profile = await _with_profile_records(search, profile)
    return replace(
        found,
        records=ranked,
        hits=found.hits | hits,
        needed=found.needed | _needed(search, ranked, hits),
        origins=origins,
        profile=profile,
    )


async def add_named_records(
    searches: Searches, found: Candidates, offered: Callable[[], Mapping[UUID, str]]
) -> Candidates | None:
    """With the records whose ids the offered lines have. None if they have none."""
    if not ((holding := _with_records(searches)) and (lines := offered())):
        return None
    size = _SPAN_COST * sum(map(len, lines.values()))
    spans = await by_size(size, lambda: {key: list(spans_in(t)) for key, t in lines.items()})

    def look_up(records: RecordSearch) -> dict[UUID, list[Hit]]:
        named = records.named_in(spans, DIGITS_ELSEWHERE)
        return {key: records.by_id(own) for key, own in named.items() if own}

    named: dict[UUID, list[RecordVersion]] = {}
    origins: dict[UUID, str] = {}
    seen: set[UUID] = set()
    for origin, search in holding.items():
        hits = await _scan(search, look_up)
        rows = await _load(search, list({hit.id for own in hits.values() for hit in own} - seen))
        seen.update(rows)
        origins |= {row_id: origin for row_id in rows if origin is not None}
        for key, own in hits.items():
            if versions := [rows[hit.id] for hit in own if hit.id in rows]:
                named.setdefault(key, []).extend(versions)
    if not named:
        return None
    return replace(found, named_records=named, origins={**found.origins, **origins})


async def _scan(search: Search, work: Callable[[RecordSearch], _T]) -> _T:
    request, moment = search.request, search.view.moment
    allowed: Filter = everything
    if request.where:
        chosen = select(RecordVersion.id).where(
            RecordVersion.dataset_id == search.dataset.id,
            matching(request.where, RecordVersion.meta),
        )
        allowed = await only_selected(search.runtime.db, chosen)

    def scan(corpus: Corpus) -> _T:
        return work(RecordSearch(corpus, moment, request.as_of, allowed(corpus)))

    return await search.searcher.scan(RECORDS.corpus, scan)


async def _rank(search: Search) -> list[Hit]:
    count, query = search.record_limit, search.query
    if not count or not (query.text or search.intent.about_me):
        return []
    count += _RUNNERS_UP if "explain" in search.request.include else 0
    digits = DIGITS_ELSEWHERE if search.need is Need.TASK else DIGITS_IN_A_QUESTION
    # For "is it fixed yet?", the ranked text has the thread's last turns too.
    texts = dict.fromkeys((search.request.query or "", query.text))
    spans = await by_size(
        _SPAN_COST * sum(map(len, texts)),
        lambda: {UUID(int=at): list(spans_in(text)) for at, text in enumerate(texts)},
    )

    def rank(records: RecordSearch) -> list[Hit]:
        named = next(filter(None, records.named_in(spans, digits).values()), [])
        if search.intent.about_me:
            return records.in_profile(count)
        others = [] if search.focus.exclusive else records.rank(query, named, count)
        return [*records.by_id(named), *others]

    return await _scan(search, rank)


def _as_spelt(
    rows: Sequence[RecordVersion], hits: Mapping[UUID, Hit], query: str
) -> list[RecordVersion]:
    """Of ids that differ only in case, the one that the query has to the letter."""
    spelt = {row.plain_key for row in rows if "id" in hits[row.id].signals and row.key in query}
    return [row for row in rows if row.key in query or row.plain_key not in spelt]


def _needed(search: Search, ranked: Sequence[RecordVersion], hits: Mapping[UUID, Hit]) -> set[UUID]:
    matched = [row for row in ranked if "bm25" in hits[row.id].signals]
    certain = {row.id for row in ranked} - {row.id for row in matched}
    if search.need is Need.NOTHING or not matched:
        return certain
    best = max(hits[row.id].signals["closeness"] for row in matched)
    plurals = set(map(stem, _PLURAL.findall(search.query.text.lower())))
    is_list = not plurals.isdisjoint(terms(matched[0].type))

    def is_close(row: RecordVersion) -> bool:
        signals = hits[row.id].signals
        has_words = signals["bm25"] >= _SOME_WORDS
        bar = _FOR_TASKS.get(search.need, _BY_WORDS if has_words else _BY_MEANING)
        gap = _GAP_IN_A_LIST if is_list and not signals["earlier version"] else _GAP
        return signals["closeness"] >= max(bar, best - gap)

    close = list(filter(is_close, matched))
    return certain | {row.id for row in close[: None if is_list else search.request.record_limit]}


async def _load(search: Search, ids: Sequence[UUID]) -> dict[UUID, RecordVersion]:
    """In the order of the ids, less any that were erased a moment ago."""
    if not ids:
        return {}
    chosen = select(RecordVersion).where(
        RecordVersion.dataset_id == search.dataset.id, is_in(RecordVersion.id, ids)
    )
    async with search.runtime.db.read() as session:
        rows = {row.id: row for row in await session.scalars(chosen)}
    return {row_id: rows[row_id] for row_id in ids if row_id in rows}


async def _with_profile_records(search: Search, profile: Profile) -> Profile:
    """The latest changed come first. The order depends on the records alone."""
    request, table = search.request, RecordVersion
    marked = select(table, func.count().over()).where(
        table.profile,
        holds_at(search.dataset.id, search.view.moment, request.as_of),
        matching(request.where, table.meta, lenient=True),
    )
    in_order = marked.order_by(table.valid_at.desc(), table.type, table.key)
    async with search.runtime.db.read() as session:
        rows = (await session.execute(in_order.limit(_IN_PROFILE))).all()
    records = [RecalledRecord.of(version) for version, _ in rows]
    beyond = rows[0][1] - len(rows) if rows else 0
    return profile.model_copy(update={"records": records, "more_records": beyond})
