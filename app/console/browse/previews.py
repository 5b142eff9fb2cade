"""What an erasure would do to a dataset's facts."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from uuid import UUID

from app.console.browse.schemas import ErasurePreview
from app.database.models import Fact
from app.database.sessions import WriteSession
from app.memory.facts.queries import all_facts
from app.memory.facts.statements import statement_of
from app.memory.sources.derived import holding_now

_LISTED = 200
# The words of facts, by their ids.
_Texts = dict[UUID, str]


@asynccontextmanager
async def rolled_back(session: WriteSession, dataset_id: UUID) -> AsyncIterator[ErasurePreview]:
    """The block erases for real, since nothing else tells exactly which facts would go.

    The preview is filled in when the block ends. The caller holds the dataset's exclusive lock.
    """
    preview = ErasurePreview()
    current, others = await _believed(session, dataset_id)
    async with session.begin_nested() as attempt:
        yield preview
        still_current, still_others = await _believed(session, dataset_id)
        await attempt.rollback()
    lost, gained = _without(current, still_current), _without(still_current, current)
    lost_others = _without(others, current | still_current | still_others)
    preview.current, preview.current_count = lost[:_LISTED], len(lost)
    preview.others, preview.other_count = lost_others[:_LISTED], len(lost_others)
    preview.restored, preview.restored_count = gained[:_LISTED], len(gained)


def _without(facts: _Texts, others: _Texts) -> list[str]:
    """A fact that stays may get another id, or the wording of another of its sources."""
    said = {text.casefold() for text in others.values()}
    return sorted(
        {text for key, text in facts.items() if key not in others and text.casefold() not in said}
    )


async def _believed(session: WriteSession, dataset_id: UUID) -> tuple[_Texts, _Texts]:
    """The facts that hold now, and those that hold at another time."""
    worded = all_facts(dataset_id).add_columns(holding_now().label("holds"))
    believed = worded.where(Fact.retracted_at.is_(None))
    facts = (await session.execute(believed)).all()
    return (
        {fact.id: statement_of(fact) for fact in facts if fact.holds},
        {fact.id: statement_of(fact) for fact in facts if not fact.holds},
    )
