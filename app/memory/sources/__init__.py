"""One description of each table of a dataset.

Indexing, search, counts, export, import and erasure all go by these.
"""

from typing import Any

from pydantic import BaseModel

from app.database.models import Brief
from app.memory.sources.derived import CLAIMS, ENTITIES, EPISODES, FACTS
from app.memory.sources.descriptions import (
    ClaimSourceTable,
    DerivedTable,
    MemoryTable,
    SearchableTable,
    SourceTable,
)
from app.memory.sources.documents import DOCUMENTS, PASSAGES
from app.memory.sources.imported import IMPORTS
from app.memory.sources.messages import MESSAGES, THREADS
from app.memory.sources.notes import NOTES
from app.memory.sources.records import RECORDS
from app.memory.sources.tombstones import ERASED_MESSAGES, ERASURES

CLAIM_SOURCES: tuple[ClaimSourceTable[Any], ...] = (MESSAGES, NOTES)
SOURCES: tuple[SourceTable[Any], ...] = (*CLAIM_SOURCES, PASSAGES, RECORDS)
DERIVED: tuple[DerivedTable[Any], ...] = (FACTS, ENTITIES, EPISODES)
SEARCHABLE: tuple[SearchableTable[Any], ...] = (*SOURCES, *DERIVED)
BRIEFS = MemoryTable(
    model=Brief,
    stored_at=Brief.created_at,
    exported=Brief.is_own.is_(True),
    export_order=(Brief.name,),
)
_ALL: tuple[MemoryTable[Any], ...] = (
    THREADS,
    DOCUMENTS,
    BRIEFS,
    CLAIMS,
    IMPORTS,
    ERASURES,
    ERASED_MESSAGES,
    *SEARCHABLE,
)
TABLES = {table.name: table for table in _ALL}


def tables_counted_by(reply: type[BaseModel]) -> list[MemoryTable[Any]]:
    """A reply counts a table by having a field of its name."""
    return [table for name, table in TABLES.items() if name in reply.model_fields]
