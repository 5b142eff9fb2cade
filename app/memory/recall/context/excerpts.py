"""Chooses what of a message, a note or a passage goes into the block."""

from collections import defaultdict
from collections.abc import Iterator
from enum import Enum
from functools import cache

from app.database.models import Note
from app.database.models.enums import Withdrawal
from app.kit import clock
from app.memory.facts.deletions import echoes, without_deleted
from app.memory.notes.contradictions import in_doubt
from app.memory.recall.context.lines import Excerpt
from app.memory.recall.context.remarks import (
    CONTRADICTED_NOTE,
    DOUBTED_NOTE,
    dates_remark,
    outdated_remarks,
)
from app.memory.recall.query.needs import Need
from app.memory.recall.query.understanding import Search
from app.memory.recall.ranking.questions import Asks
from app.memory.recall.retrieval.candidates import Candidates
from app.memory.recall.retrieval.loading import ClaimState, FoundMessage
from app.memory.recall.retrieval.memo import once_for_each_row
from app.memory.sources.descriptions import readable_text
from app.memory.sources.documents import PASSAGES
from app.memory.sources.messages import MESSAGES
from app.memory.sources.notes import NOTES
from app.text.cleaning import clip, one_line
from app.text.snippets import EXCERPT_CHARS, Matched, best_passage, matched_span
from app.text.substance import Substance
from app.text.terms import terms

_PASSAGE_CHARS = 2000
_CITED_CHARS = 120
_SUMMARY_CHARS = 400
_SUMMARIES = 8
_BEST_TURNS = 3
# "Yes" is worth showing beside its question.
_ANSWER_CHARS = 40
REPEATS = "it repeats another line"


class Cut(Enum):
    """How much of a turn is shown, in characters."""

    WHOLE = EXCERPT_CHARS
    # It is there only as the question or the answer of another.
    COMPANION = 300
    # These two are only what it tells, without what it asks for.
    BRIEF = 240
    GIST = 120


@once_for_each_row
def _substance_of(source: FoundMessage | Note, mask: bool) -> Substance:
    is_reply = isinstance(source, FoundMessage) and source.role == "assistant"
    return Substance(readable_text(source, mask=mask), is_reply=is_reply)


class Excerpter:
    """For one recall."""

    def __init__(self, search: Search, found: Candidates) -> None:
        self._search, self._found = search, found
        self._wanted = set(terms(search.query.text, query=True))
        self._asks_about_time = Asks.of(search.query.text).about_time
        self._claims = defaultdict(list)
        for claim in found.claims:
            self._claims[claim.dataset_id, claim.source_id].append(claim)
        self._shown_as = cache(lambda speaker: one_line(search.meter.masked(speaker)))
        self._seen: set[object] = set()
        notes = [*found.notes.notes, *(n for n in found.later.rows.values() if isinstance(n, Note))]
        self._outdated_notes = {note.id: DOUBTED_NOTE for note in in_doubt(notes, notes)}
        self._outdated_notes |= {old: CONTRADICTED_NOTE for old, _ in found.notes.contradictions}

    def of(self, source: FoundMessage | Note, cut: Cut, *, is_answer: bool = False) -> Excerpt:
        """Call it once for each source, best first, since a repeat is withheld."""
        text, own = self._text(source, cut), self._claims[source.dataset_id, source.id]
        if not text and is_answer and len(source.content) <= _ANSWER_CHARS:
            text = one_line(readable_text(source, mask=self._search.dataset.masks_secrets))
        if isinstance(source, FoundMessage):
            kind, speaker, place = MESSAGES.kind, self._shown_as(source.speaker), source.place
        else:
            kind, speaker, place = NOTES.kind, self._shown_as(NOTES.speaker(source)), None
        # A message that says nothing but its facts repeats any other that does the same.
        gists: set[object] = {(speaker, text.casefold())}
        if own and len(text) - max(len(c.source_quote or "") for c in own) < 8:
            gists.add(frozenset(c.fact_id for c in own))
        withheld = None
        deletions = [d for d in self._found.deletions[source.dataset_id] if d.spares != source.id]
        if any(claim.withdrawn == Withdrawal.DELETED for claim in own) or echoes(
            text, source.received_at, place, deletions
        ):
            withheld = "it states a deleted fact"
        elif not text:
            withheld = "it tells nothing"
        elif gists & self._seen and not (is_answer and len(text) <= _ANSWER_CHARS):
            withheld = REPEATS
        else:
            self._seen |= gists
        said_at = clock.at_offset(source.created_at, source.utc_offset)
        remarks = outdated_remarks(
            own, self._search.view.moment, self._shown_as, self._successor_of
        )
        if not remarks and source.id in self._outdated_notes:
            remarks.append(self._outdated_notes[source.id])
        if self._asks_about_time and not withheld and (dates := dates_remark(text, said_at.date())):
            remarks.append(dates)
        origin = self._found.origins.get(source.id)
        return Excerpt(kind, source.id, said_at, speaker, text, remarks, withheld, place, origin)

    def _text(self, source: FoundMessage | Note, cut: Cut) -> str:
        told = _substance_of(source, self._search.dataset.masks_secrets)
        hit, embedder = self._found.hits.get(source.id), self._search.runtime.providers.embedder
        matched = None
        if embedder and hit and hit.passage is not None:
            matched = Matched(hit.passage, embedder.passage_chars)
        if not isinstance(source, FoundMessage):
            near = matched_span(told.text, matched)
            return best_passage(told.text, self._wanted, EXCERPT_CHARS, near)
        if cut in (Cut.BRIEF, Cut.GIST) and not told.is_reply:
            return told.gist(self._wanted, cut.value)
        return told.excerpt(self._wanted, cut.value, matched)

    def _successor_of(self, claim: ClaimState) -> str:
        if (successor := self._found.successors.get(claim.fact_id)) is None:
            return ""
        text = self._search.meter.masked(successor.text)
        return without_deleted(text, successor.received_at, self._found.deletions[claim.dataset_id])

    def of_summaries(self) -> Iterator[Excerpt]:
        """Of the last conversation or, in an overview, of those that the best turns are from.
        For any other question, one that has a later word on it than those turns."""
        search, focus = self._search, self._search.focus
        needed = [m for m in self._found.messages if m.id in self._found.needed]
        threads, is_last = {m.thread_id for m in needed}, focus.thread_id is not None
        episodes = list(focus.episodes)
        if search.need is Need.TOPICS and not is_last:
            episodes = [each for each in episodes if each.thread_id in threads]
        elif not is_last:
            shown = [*needed[:_BEST_TURNS], *self._found.later.rows.values()]
            episodes = [e for e in episodes if all(m.created_at < e.started_at for m in shown)]
        for episode in episodes[:_SUMMARIES]:
            summary = search.meter.masked(episode.summary or "")
            text = without_deleted(
                summary, episode.created_at, self._found.deletions[search.dataset.id]
            )
            text = one_line(text) if is_last else best_passage(text, self._wanted, _SUMMARY_CHARS)
            speaker = f"summary of {'the last' if is_last else 'a'} conversation"
            ended_at = clock.at_offset(episode.ended_at, focus.utc_offset)
            if text:
                yield Excerpt("episode", episode.id, ended_at, speaker, text)

    def of_passages(self) -> Iterator[Excerpt]:
        seen: set[tuple[str, ...]] = set()
        for passage in self._found.passages:
            row = passage.row
            whole = readable_text(row, mask=self._search.dataset.masks_secrets)
            text = best_passage(whole, self._wanted, _PASSAGE_CHARS)
            steps = map(self._shown_as, (passage.name, *row.headings))
            citation = " > ".join(clip(step, _CITED_CHARS) for step in steps)
            # The same words under another heading, as for another plan, say something else.
            said = (*row.headings, text.casefold())
            yield Excerpt(
                PASSAGES.kind,
                row.id,
                row.created_at,
                citation + (f", p. {row.page}" if row.page else ""),
                text,
                withheld=REPEATS if said in seen or not text else None,
                place=(row.document_id, row.position),
                origin=self._found.origins.get(row.id),
            )
            seen.add(said)
