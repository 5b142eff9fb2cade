"""The job that refreshes a dataset's briefs."""

from datetime import datetime, timedelta

from sqlalchemy import delete, func, select, update

from app.database.models import Brief, Revision
from app.database.sessions import WriteSession
from app.database.statements import is_in
from app.jobs.briefs import queue_briefs, refresh_interval
from app.jobs.run import Run
from app.kit import clock
from app.kit.errors import Conflict
from app.memory.answers.prompts import FOR_A_BRIEF
from app.memory.answers.schemas import AnswerRequest
from app.memory.answers.service import Answering
from app.memory.briefs.queries import briefs_of, standing_answer
from app.memory.briefs.schemas import WrittenAnswer
from app.memory.briefs.service import lock_briefs
from app.memory.recall.service import Reach
from app.providers.protocols import ProviderError
from app.tenancy.datasets.service import DatasetRef
from app.text.cleaning import clip

_TOKENS = 8000
_ANSWER_CHARS = 1500
# A job that waits for a long interval looks again this often, in case that has been shortened.
_LONGEST_DELAY = timedelta(hours=1)
_UNSYNCED = {"synchronize_session": False}


async def refresh_briefs(run: Run) -> None:
    """Refreshes those that are due, and queues itself again for those that must wait."""
    # This waits for an erasure that is under way. A later one changes each brief's `version`.
    async with run.write() as session:
        revision, due = await _out_of_date(session, run)
    for brief in (brief for brief, moment in due.items() if moment <= clock.now()):
        await _refresh(run, brief, revision)
    async with run.write(finish=True) as session:
        if due := (await _out_of_date(session, run))[1]:
            delay = min(_LONGEST_DELAY, min(due.values()) - clock.now())
            await queue_briefs(session, run.dataset, delay)


async def _out_of_date(session: WriteSession, run: Run) -> tuple[int, dict[Brief, datetime]]:
    """A number that grows with every change to the dataset, and when each brief is due."""
    total = select(func.sum(Revision.latest)).where(Revision.dataset_id == run.dataset.id)
    revision = int(await session.scalar(total) or 0)
    briefs, interval = await _stored_briefs(session, run.dataset), refresh_interval(run.dataset)
    for brief in briefs:
        if brief.written and not await standing_answer(session, brief):
            brief.written = brief.revision = None
    # An empty dataset has nothing to answer from.
    can_answer = revision and run.runtime.providers.language_model
    return revision, {
        brief: brief.tried_at + interval if brief.tried_at else clock.now()
        for brief in briefs
        if can_answer and brief.revision != revision
    }


async def _stored_briefs(session: WriteSession, dataset: DatasetRef) -> list[Brief]:
    """Brings the rows in line with the project's questions."""
    await lock_briefs(session, dataset.id)
    briefs = await briefs_of(session, dataset)
    kept = is_in(Brief.id, [brief.id for brief in briefs if brief.id])
    await session.execute(
        delete(Brief).where(Brief.dataset_id == dataset.id, ~kept), execution_options=_UNSYNCED
    )
    session.add_all(briefs)
    return briefs


async def _refresh(run: Run, brief: Brief, revision: int) -> None:
    """It reads only the brief's own dataset, which every key that can read the brief may see."""
    request = AnswerRequest(dataset=run.dataset.name, question=brief.question, max_tokens=_TOKENS)
    answering = Answering(run.runtime, run.meter, Reach(run.dataset), request, [FOR_A_BRIEF])
    changes: dict[str, object] = {"revision": revision, "error": None}
    try:
        reply = await answering.run()
        changes["written"] = WrittenAnswer(
            answer=clip(reply.answer, _ANSWER_CHARS),
            known=reply.known,
            citations=reply.citations,
            basis=answering.evidence.bases[None],
            written_at=clock.now(),
        ).model_dump(mode="json")
    except (ProviderError, Conflict) as error:
        if isinstance(error, ProviderError) and error.outage:
            raise
        # The brief shows the error, and the others still get their turn.
        changes["error"] = error.code
    own = update(Brief).filter_by(dataset_id=brief.dataset_id, id=brief.id, question=brief.question)
    async with run.write() as session:
        # A refresh that an erasure overtook was paid for, so it counts toward the interval.
        await session.execute(own.values(tried_at=clock.now()), execution_options=_UNSYNCED)
        unchanged = own.filter_by(version=brief.version)
        await session.execute(unchanged.values(changes), execution_options=_UNSYNCED)
