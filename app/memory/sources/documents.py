"""Documents, and the passages that hold their text."""

import hashlib
import json
from collections.abc import Sequence

from app.database.models import Document, DocumentPassage, DocumentVector
from app.jobs.kinds import JobKind
from app.memory.sources.descriptions import MemoryTable, SourceTable
from app.search.specs import CorpusSpec, epoch_seconds, passage_vectors
from app.text.terms import term_hashes


def heading_path(title: str, headings: Sequence[str]) -> str:
    """Such as "Handbook > Refunds > Pro plan". A title is often the first heading too."""
    below = headings[1:] if headings and headings[0] == title else headings
    return " > ".join([title, *below])


def passage_hash(title: str, headings: Sequence[str], content: str) -> str:
    return hashlib.sha256(json.dumps([title, headings, content]).encode()).hexdigest()


def passage_columns(title: str, headings: Sequence[str], content: str) -> dict[str, object]:
    """The columns that follow from what a passage says."""
    return {
        "content_hash": passage_hash(title, headings, content),
        "terms": term_hashes(f"{heading_path(title, headings)} {content}"),
    }


DOCUMENTS = MemoryTable(
    model=Document, stored_at=Document.created_at, export_order=(Document.name,)
)

PASSAGES = SourceTable(
    model=DocumentPassage,
    kind="document",
    stored_at=DocumentPassage.received_at,
    index_job=JobKind.INDEX_DOCUMENTS,
    embedding_model=DocumentPassage.embedding_model,
    preview=DocumentPassage.content,
    passages=DocumentVector,
    heading=lambda passage: heading_path(passage.title, passage.headings),
    speaker=lambda passage: passage.title,
    search_columns=lambda row: passage_columns(row.title, row.headings, row.content),
    corpus=CorpusSpec(
        DocumentPassage,
        "documents",
        passage_vectors(DocumentPassage, DocumentVector),
        numbers={"received": epoch_seconds(DocumentPassage.received_at)},
        labels={"document": DocumentPassage.document_id},
    ),
)
