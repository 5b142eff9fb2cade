"""Finds the notes that bear on a query."""

from app.memory.notes.search import FoundNotes, find_notes, in_scopes, matching_notes
from app.memory.recall.query import filters
from app.memory.recall.query.understanding import Search
from app.memory.sources.notes import NOTES
from app.search.corpus import Corpus, Mask
from app.search.filters import Filter


def has_notes(search: Search) -> bool:
    """A note is in no thread, so a filter on threads leaves none."""
    stored = NOTES.corpus.name in search.searcher.revisions
    return stored and search.settings.notes.retrieval != "off" and search.threads is None


async def allowed_notes(search: Search) -> Filter | None:
    """None if this recall uses no notes."""
    request, retrieval = search.request, search.settings.notes.retrieval
    if not (has_notes(search) and (retrieval == "always" or "notes" in request.include)):
        return None
    times = filters.time_filter(request)
    matches = await matching_notes(search.runtime, search.dataset.id, request.where)
    return lambda corpus: (
        times(corpus) & matches(corpus) & in_scopes(corpus, request.scopes, sessions=())
    )


async def best_notes(search: Search) -> FoundNotes:
    focus, allowed = search.focus, await allowed_notes(search) if search.query.text else None
    if allowed is None:
        return FoundNotes()

    def passes(corpus: Corpus) -> Mask:
        return allowed(corpus) & focus.in_period(corpus) if focus.exclusive else allowed(corpus)

    return await find_notes(
        search.runtime,
        search.searcher,
        search.query,
        search.settings.notes,
        count=search.note_limit,
        allowed=passes,
        focus=focus.in_period,
    )
