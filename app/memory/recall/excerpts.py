"""Chooses what of each matching message goes into the context block."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from app.database.models import Message
from app.database.models.base import SourceRow
from app.database.models.enums import Withdrawal
from app.kit import clock
from app.memory.recall.claim_states import ClaimState
from app.memory.recall.deletions import deletions_in, echoes
from app.memory.recall.understanding import Search
from app.memory.sources import source_table
from app.memory.sources.descriptions import readable_text
from app.search.query import Hit
from app.text.cleaning import clip, one_line
from app.text.recalled import INDENT
from app.text.splitting import passage_spans
from app.text.terms import terms

EXCERPT_CHARS = 600
# Of a turn that is there only as the question or the answer of another.
_COMPANION_CHARS = 300
_LAID_OUT = re.compile(r"```|^\s*\|.*\|\s*$|^(?:    |\t)\S", re.MULTILINE)


@dataclass(frozen=True)
class Excerpt:
    kind: str
    id: UUID
    said_at: datetime
    speaker: str
    text: str
    # Says that a fact stated here no longer holds.
    remark: str | None
    # Why it may not be shown, if so.
    withheld: str | None
    # A message's thread and its number there.
    place: tuple[UUID, int] | None = None


def make_excerpts(
    search: Search,
    sources: Sequence[SourceRow],
    claims: Sequence[ClaimState],
    hits: Mapping[UUID, Hit],
) -> list[Excerpt]:
    by_source = defaultdict(list)
    for claim in claims:
        by_source[claim.source_id].append(claim)
    deletions, wanted = deletions_in(claims), set(terms(search.query.text, query=True))
    embedder = search.runtime.providers.embedder
    seen: set[object] = set()
    excerpts = []
    for source in sources:
        whole, hit = readable_text(source, mask=search.dataset.masks_secrets), hits.get(source.id)
        matched = (
            passage_spans(whole, embedder.passage_chars)[hit.passage : hit.passage + 1]
            if embedder and hit and hit.passage is not None
            else []
        )
        text = best_passage(whole, wanted, EXCERPT_CHARS if hit else _COMPANION_CHARS, *matched)
        own, table = by_source[source.id], source_table(source)
        speaker = one_line(search.meter.masked(table.speaker(source)))
        # A message that says nothing but its facts repeats any other that does the same.
        only_facts = own and len(text) - max(len(c.source_quote or "") for c in own) < 8
        gist = frozenset(c.fact_id for c in own) if only_facts else (speaker, text.casefold())
        withheld = None
        if any(claim.withdrawn == Withdrawal.DELETED for claim in own) or echoes(
            source, text, deletions
        ):
            withheld = "it states a deleted fact"
        elif (gist in seen and (hit or len(text) > 40)) or not text:
            withheld = "it repeats another line"
        else:
            seen.add(gist)
        said_at = clock.at_offset(source.created_at, source.utc_offset)
        place = (source.thread_id, source.sequence_number) if isinstance(source, Message) else None
        excerpts.append(
            Excerpt(
                table.kind,
                source.id,
                said_at,
                speaker,
                text,
                _remark(own, search.view.moment),
                withheld,
                place,
            )
        )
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


def best_passage(
    text: str, wanted: set[str], length: int = EXCERPT_CHARS, matched: tuple[int, int] | None = None
) -> str:
    """A long text is cut down to the stretch with most of the query's words, unless that has few
    of them and another, `matched`, was nearest in meaning."""
    spans = passage_spans(text, length)
    if not spans:
        return ""
    counts = (
        [len(wanted.intersection(terms(text[start:end]))) for start, end in spans]
        if len(spans) > 1
        else [0]
    )
    among = list(range(len(spans)))
    if matched and max(counts) < max(1, len(wanted) / 2):
        among = [
            at for at in among if spans[at][0] < matched[1] and matched[0] < spans[at][1]
        ] or among
    at = max(among, key=counts.__getitem__)
    start, end = spans[at]
    return (
        ("… " if at else "") + _laid_out(text, start, end) + (" …" if at < len(spans) - 1 else "")
    )


def _laid_out(text: str, start: int, end: int) -> str:
    """Code and tables keep their lines, indented so that none can pass for a line of the block."""
    stretch = text[start:end]
    if not (text.count("```", 0, start) % 2 or _LAID_OUT.search(stretch)):
        return one_line(stretch)
    return f"\n{INDENT}".join(line.rstrip() for line in stretch.splitlines() if line.strip())
