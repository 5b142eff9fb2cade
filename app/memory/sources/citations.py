"""What an answer cites and what it drew on, and the check that all of that still stands."""

from collections.abc import Collection
from typing import Literal
from uuid import UUID

from pydantic import BaseModel, Field
from sqlalchemy import Text, cast, func, literal, select, union_all

from app.database.models import Claim, DocumentPassage, Episode, Fact, Message, Note, RecordVersion
from app.database.models.enums import ArchivedBy, EpisodeProgress
from app.database.sessions import ReadSession
from app.database.statements import is_in
from app.kit import clock
from app.kit.schemas import Output, SharedFrom
from app.memory.sources.notes import unexpired
from app.memory.sources.records import holder_at


class Citation(Output):
    kind: Literal["fact", "message", "note", "document", "record", "episode"]
    id: UUID = Field(
        description="For a document, that of the passage. For a record, its version's."
    )
    dataset: SharedFrom = None
    text: str = Field(description="The line that the model was shown, as recall writes it.")
    quote: str | None = Field(description="Words of that line that bear the answer out.")


class Basis(BaseModel):
    """All that a model was shown of one dataset."""

    # Deleting or correcting a fact also hides the texts that repeat it, so any of them counts.
    withdrawals: int
    # From `standing`.
    versions: dict[UUID, str] = {}


async def count_withdrawals(session: ReadSession, dataset_id: UUID) -> int:
    withdrawn = [Claim.dataset_id == dataset_id, Claim.withdrawn.is_not(None)]
    return await session.scalar(select(func.count()).where(*withdrawn)) or 0


async def standing(
    session: ReadSession, dataset_id: UUID, ids: Collection[UUID]
) -> dict[UUID, str]:
    """Those of the rows that are still part of memory, each with a mark that an edit changes."""
    unchanging = literal("", Text)
    is_summarised = Episode.progress == EpisodeProgress.COMPLETED
    kinds = (
        (Message, unchanging, ~Message.is_discarded),
        (Note, Note.content_hash, unexpired()),
        (DocumentPassage, DocumentPassage.content_hash, literal(True)),
        (RecordVersion, holder_at(dataset_id, clock.now()), literal(True)),
        (Fact, unchanging, Fact.retracted_at.is_(None)),
        (
            Episode,
            cast(func.hashtext(func.coalesce(Episode.summary, "")), Text),
            is_summarised & Episode.archived_by.is_distinct_from(ArchivedBy.USER),
        ),
    )
    rows = union_all(
        *(
            select(table.id, mark).where(table.dataset_id == dataset_id, is_in(table.id, ids), kept)
            for table, mark, kept in kinds
        )
    )
    return dict((await session.execute(rows)).all())


async def still_stands(session: ReadSession, dataset_id: UUID, basis: Basis) -> bool:
    return (
        await count_withdrawals(session, dataset_id) == basis.withdrawals
        and await standing(session, dataset_id, basis.versions) == basis.versions
    )
