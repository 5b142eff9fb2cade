"""Chooses what of each matching message goes into the context block."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from functools import cache
from typing import NamedTuple
from uuid import UUID

from app.database.models.base import SourceRow
from app.database.models.enums import Withdrawal
from app.kit import clock
from app.memory.recall.context.deletions import deletions_in, echoes
from app.memory.recall.query.understanding import Search
from app.memory.recall.retrieval.candidates import Candidates
from app.memory.recall.retrieval.loading import ClaimState, FoundMessage
from app.memory.sources import source_table
from app.memory.sources.descriptions import readable_text
from app.memory.sources.documents import PASSAGES
from app.memory.sources.messages import MESSAGES
from app.text.cleaning import clip, one_line
from app.text.snippets import EXCERPT_CHARS, Matched, best_passage
from app.text.terms import terms

_PASSAGE_CHARS = 2000
_CITED_CHARS = 120
_REPEATS = "it repeats another line"
# Of a turn that is there only as the question or the answer of another.
COMPANION_CHARS = 300


class Excerpt(NamedTuple):
    kind: str
    id: UUID
    said_at: datetime
    # For a passage of a document, its citation.
    speaker: str
    text: str
    # Says that a fact stated here no longer holds.
    remark: str | None
    # Why it may not be shown, if so.
    withheld: str | None
    # A message's thread or a passage's document, and its number there.
    place: tuple[UUID, int] | None = None
    # The shared dataset that it is from.
    origin: str | None = None


def make_excerpts(
    search: Search, sources: Sequence[FoundMessage | SourceRow], found: Candidates
) -> list[Excerpt]:
    by_source = defaultdict(list)
    for claim in found.claims:
        by_source[claim.dataset_id, claim.source_id].append(claim)
    deletions = {each: deletions_in(found.claims, each) for each in {s.dataset_id for s in sources}}
    hits, wanted = found.hits, set(terms(search.query.text, query=True))
    embedder = search.runtime.providers.embedder
    masks, moment = search.dataset.masks_secrets, search.view.moment
    shown_as = cache(lambda speaker: one_line(search.meter.masked(speaker)))
    seen: set[object] = set()
    excerpts = []
    for source in sources:
        whole, hit = readable_text(source, mask=masks), hits.get(source.id)
        matched = None
        if embedder and hit and hit.passage is not None:
            matched = Matched(hit.passage, embedder.passage_chars)
        text = best_passage(whole, wanted, EXCERPT_CHARS if hit else COMPANION_CHARS, matched)
        own = by_source[source.dataset_id, source.id]
        if isinstance(source, FoundMessage):
            kind, speaker, place = MESSAGES.kind, shown_as(source.speaker), source.place
        else:
            table = source_table(source)
            kind, speaker, place = table.kind, shown_as(table.speaker(source)), None
        # A message that says nothing but its facts repeats any other that does the same.
        only_facts = own and len(text) - max(len(c.source_quote or "") for c in own) < 8
        gists: set[object] = {(speaker, text.casefold())}
        if only_facts:
            gists.add(frozenset(c.fact_id for c in own))
        withheld = None
        if any(claim.withdrawn == Withdrawal.DELETED for claim in own) or echoes(
            source, text, deletions[source.dataset_id]
        ):
            withheld = "it states a deleted fact"
        elif (gists & seen and (hit or len(text) > 40)) or not text:
            withheld = _REPEATS
        else:
            seen |= gists
        said_at = clock.at_offset(source.created_at, source.utc_offset)
        excerpts.append(
            Excerpt(
                kind,
                source.id,
                said_at,
                speaker,
                text,
                _remark(own, moment) if own else None,
                withheld,
                place,
                found.origins.get(source.id),
            )
        )
    return excerpts


def passage_excerpts(search: Search, found: Candidates) -> list[Excerpt]:
    wanted, seen = set(terms(search.query.text, query=True)), set[tuple[str, ...]]()
    excerpts = []
    for passage in found.passages:
        row = passage.row
        whole = readable_text(row, mask=search.dataset.masks_secrets)
        text = best_passage(whole, wanted, _PASSAGE_CHARS)
        steps = (clip(one_line(step), _CITED_CHARS) for step in (passage.name, *row.headings))
        citation = search.meter.masked(" > ".join(steps)) + (f", p. {row.page}" if row.page else "")
        # The same words under another heading, as for another plan, say something else.
        gist = (*row.headings, text.casefold())
        excerpts.append(
            Excerpt(
                PASSAGES.kind,
                row.id,
                row.created_at,
                citation,
                text,
                None,
                _REPEATS if gist in seen or not text else None,
                (row.document_id, row.position),
                found.origins.get(row.id),
            )
        )
        seen.add(gist)
    return excerpts


def _remark(claims: list[ClaimState], moment: datetime) -> str | None:
    if any(claim.withdrawn == Withdrawal.CORRECTED for claim in claims):
        return "outdated: corrected since"
    over = [c for c in claims if c.invalid_at and c.valid_until and c.valid_until <= moment]
    if not over:
        return None
    # If it states other things that still hold, the mark says which do not.
    values = sorted({'"' + clip(one_line(claim.object).strip('"'), 60) + '"' for claim in over})
    which = f"{', '.join(values)} " if len(over) < len(claims) else ""
    return f"outdated: {which}superseded on {max(c.valid_until or moment for c in over):%Y-%m-%d}"
