"""Finds the passages of a dataset's documents that bear on a query."""

from dataclasses import dataclass
from uuid import UUID

from sqlalchemy import select

from app.database.models import Document, DocumentPassage
from app.database.models.base import Json
from app.database.statements import is_in
from app.database.where import matching
from app.memory.recall.query.understanding import Search
from app.memory.recall.ranking.passages import rank_passages
from app.memory.sources.documents import PASSAGES
from app.search.cache import Searcher
from app.search.corpus import Corpus
from app.search.filters import selected_ids
from app.search.query import Hit

_ATTEMPTS = 3


@dataclass(frozen=True)
class FoundPassage:
    row: DocumentPassage
    name: str
    metadata: Json | None

    @property
    def id(self) -> UUID:
        return self.row.id


async def find_passages(search: Search, count: int) -> tuple[list[FoundPassage], list[Hit]]:
    """A document was not said in a thread or at a time, so only `where` and `asOf` narrow it."""
    searcher = search.searcher
    wanted = search.query.text and count and not (search.focus.exclusive or search.intent.about_me)
    if not wanted or PASSAGES.corpus.name not in searcher.revisions:
        return [], []
    for _ in range(_ATTEMPTS):
        hits = await _rank(search, searcher, count)
        rows = await _load(search, hits)
        if len(rows) == len(hits):
            break
        # A document was replaced since it was ranked, and its new text has to be found.
        searcher = await search.runtime.corpora.searcher(search.dataset.id)
    return [rows[hit.id] for hit in hits if hit.id in rows], hits


async def _rank(search: Search, searcher: Searcher, count: int) -> list[Hit]:
    request, documents = search.request, None
    if request.where:
        chosen = select(Document.id).where(
            Document.dataset_id == search.dataset.id, matching(request.where, Document.meta)
        )
        documents = await selected_ids(search.runtime.db, chosen)

    def rank(corpus: Corpus) -> list[Hit]:
        allowed = corpus.alive
        if documents is not None:
            ids = (UUID(bytes=documents[at : at + 16]) for at in range(0, len(documents), 16))
            allowed &= corpus.labelled("document", ids)
        if request.as_of:
            allowed &= corpus.column("received") <= request.as_of.timestamp()
        return rank_passages(corpus, search.query, allowed, count) if allowed.any() else []

    return await searcher.scan(PASSAGES.corpus, rank)


async def _load(search: Search, hits: list[Hit]) -> dict[UUID, FoundPassage]:
    if not hits:
        return {}
    chosen = (
        select(DocumentPassage, Document.name, Document.meta)
        .join(Document)
        .where(
            DocumentPassage.dataset_id == search.dataset.id,
            is_in(DocumentPassage.id, [hit.id for hit in hits]),
        )
    )
    async with search.runtime.db.read() as session:
        return {row[0].id: FoundPassage(*row) for row in await session.execute(chosen)}
