"""Marks each message with the themes that its writer tells of in it, for recall to go by.

The tagger is too often unsure for all that it sees to become a fact. It is sure enough for this.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from sqlalchemy import update

from app.database.models import Message
from app.database.statements import is_in
from app.extractor.protocols import TaggedTurn
from app.extractor.tagger.labels import Act, Topic
from app.jobs.run import Run
from app.memory.sources.messages import MESSAGES
from app.search.specs import next_revision
from app.tenancy.datasets.service import Lock, dataset_by_id
from app.text.themes import Theme

_THEMES = {
    **dict.fromkeys((Topic.HOME, Topic.ORIGIN, Topic.PASSING), Theme.HOME),
    **dict.fromkeys((Topic.EMPLOYER, Topic.JOB), Theme.WORK),
    **dict.fromkeys((Topic.HEALTH, Topic.ACCESS), Theme.HEALTH),
    **dict.fromkeys((Topic.ALLERGY, Topic.DIET), Theme.FOOD),
    **dict.fromkeys((Topic.TOOL, Topic.OWNS), Theme.BELONGINGS),
    **dict.fromkeys((Topic.HOBBY, Topic.ROUTINE, Topic.LIKE, Topic.DISLIKE), Theme.PASTIMES),
    **dict.fromkeys((Topic.AGE, Topic.BIRTHDAY), Theme.AGE),
    Topic.STUDY: Theme.STUDY,
    Topic.VEHICLE: Theme.VEHICLE,
    Topic.MEDICATION: Theme.MEDICINE,
    Topic.PET: Theme.PET,
    Topic.PARTNER: Theme.PARTNER,
    Topic.PERSON: Theme.PEOPLE,
    Topic.LANGUAGE: Theme.LANGUAGE,
}


def themes_of(reading: TaggedTurn) -> Theme:
    found = Theme(0)
    for clause in reading.tags.clauses:
        is_request = clause.act in (Act.REQUEST, Act.WITHDRAW)
        found |= Theme.MANNER if is_request else _THEMES.get(clause.topic, Theme.OTHER)
    return found


async def mark_themes(
    run: Run, messages: Sequence[Message], readings: Mapping[int, TaggedTurn]
) -> None:
    """In a transaction of its own, without the job's lease: a request that holds the messages'
    revision may be waiting for the job, and marking twice does no harm."""
    changed = defaultdict(list)
    for message in messages:
        reading = readings.get(message.sequence_number)
        if (themes := int(themes_of(reading)) if reading else 0) != message.themes:
            changed[themes].append(message.id)
    if not changed:
        return
    async with run.runtime.db.write() as session:
        if await dataset_by_id(session, run.dataset.id, Lock.SHARED):
            revision = await next_revision(session, run.dataset.id, MESSAGES.corpus)
            for themes, ids in changed.items():
                await session.execute(
                    update(Message)
                    .where(Message.dataset_id == run.dataset.id, is_in(Message.id, ids))
                    .values(themes=themes, revision=revision),
                    execution_options={"synchronize_session": False},
                )
