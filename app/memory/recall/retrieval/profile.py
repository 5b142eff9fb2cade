"""The profile: what is worth knowing about a user whatever they ask."""

import re
from collections.abc import Collection, Mapping, Sequence
from itertools import chain, zip_longest
from uuid import UUID

from sqlalchemy import or_, select

from app.database.models import Note
from app.database.models.enums import ProfileRank
from app.database.sessions import ReadSession
from app.memory.facts.attributes import meaning
from app.memory.notes.schemas import NoteRead
from app.memory.recall.query.filters import note_filter
from app.memory.recall.schemas import Profile, RecalledFact, RecallRequest
from app.text.doses import DOSE
from app.text.lexicon import ALLERGY, HOUSEHOLD, PETS
from app.text.people import INTRODUCES
from app.text.predicates import is_quote

# Who somebody is, most telling first. Other attributes follow these.
_IDENTITY = ("name", "alias", "home", "employer", "occupation", "spouse", "partner", "age")
_PINNED = 20
# After so many, the lines on who somebody is give way to all the others.
_CORE = 8
_DIET = re.compile(r"vegan|vegetarian|halal|kosher", re.IGNORECASE)


def arrange(
    facts: Sequence[RecalledFact], ranks: Mapping[UUID, int], speakers: Collection[str]
) -> Profile:
    """Of other people it has only their constraints, since a meal is cooked for them too. A fact
    that is in doubt is left out, unless it is a constraint."""

    def of_rank(rank: ProfileRank) -> list[RecalledFact]:
        ranked = [fact for fact in facts if ranks[fact.fact_id] == rank]
        if rank is ProfileRank.CONSTRAINT:
            return [fact for fact in ranked if not _is_quoted_in(fact, ranked)]
        return [fact for fact in ranked if fact.subject in speakers and not fact.doubted_in]

    requests = of_rank(ProfileRank.REQUEST)
    # One sentence can be both: "my eyes are bad, so never give me tables".
    asked = {f'"{request.object}"' for request in requests}
    constraints = [each for each in of_rank(ProfileRank.CONSTRAINT) if each.object not in asked]

    return Profile(
        identity=sorted(filter(_is_close, of_rank(ProfileRank.IDENTITY)), key=_identity_order),
        constraints=_vital_first(constraints),
        requests=requests,
    )


def with_later_words(constraints: Sequence[RecalledFact]) -> dict[UUID, list[RecalledFact]]:
    """For each constraint, all that must be read with it, oldest first: those that one later
    sentence has put in doubt, and that sentence."""
    said_in = {
        source: fact for fact in constraints if is_quote(fact) for source in fact.source_message_ids
    }
    groups = {fact.fact_id: [fact] for fact in constraints}
    for fact in constraints:
        later = said_in.get(fact.doubted_in) if fact.doubted_in else None
        if later and groups[later.fact_id] is not groups[fact.fact_id]:
            joined = sorted(groups[fact.fact_id] + groups[later.fact_id], key=lambda f: f.valid_at)
            groups.update((each.fact_id, joined) for each in joined)
    return groups


def _is_quoted_in(fact: RecalledFact, others: Sequence[RecalledFact]) -> bool:
    """A triple says nothing that the sentence which it was read from does not."""
    return not (is_quote(fact) or fact.doubted_in) and any(
        other.source_message_ids == fact.source_message_ids
        and (fact.source_quote or "\0") in other.object
        and is_quote(other)
        for other in others
    )


def _is_close(fact: RecalledFact) -> bool:
    """A wife or a dog is worth knowing of on every turn. A landlord is found when it matters."""
    role = INTRODUCES.fullmatch(fact.predicate)
    return role is None or role[1].rpartition(" ")[2] in HOUSEHOLD | PETS


def _identity_order(fact: RecalledFact) -> int:
    attribute = meaning(fact.predicate, fact.object).attribute
    if attribute in _IDENTITY:
        return _IDENTITY.index(attribute)
    return len(_IDENTITY) + (not INTRODUCES.fullmatch(fact.predicate))


def _vital_first(constraints: Sequence[RecalledFact]) -> list[RecalledFact]:
    """Allergies, then diets and doses, then firm tastes. Among equals, the order stays.

    A diet that is told of again and again is vital once, or it would crowd all else out.
    """
    diets: set[tuple[str, str]] = set()

    def urgency(fact: RecalledFact) -> int:
        if ALLERGY.search(f"{fact.predicate} {fact.object}"):
            return 0
        if diet := _DIET.search(fact.object):
            is_new = (told := (fact.subject, diet[0].lower())) not in diets
            diets.add(told)
            return 1 if is_new else 2
        is_typed = meaning(fact.predicate, fact.object).profile_rank is ProfileRank.CONSTRAINT
        return 1 if is_typed or DOSE.search(fact.object) else 2

    return sorted(constraints, key=urgency)


def in_turns(profile: Profile) -> list[RecalledFact | NoteRead]:
    """Each section's first, then each one's second, so that a small budget has some of all."""
    core, rest = profile.identity[:_CORE], profile.identity[_CORE:]
    sections = (core, profile.constraints, profile.requests, profile.notes)
    return [item for item in chain(*zip_longest(*sections), rest) if item]


async def pinned_notes(
    session: ReadSession, dataset_id: UUID, request: RecallRequest
) -> list[NoteRead]:
    scopes = Note.scope != "session"
    if request.scopes is not None:
        scopes = or_(
            False,
            *(
                (Note.scope == ref.scope) & (Note.scope_id == (ref.scope_id or ""))
                for ref in request.scopes
            ),
        )
    pinned = select(Note).where(
        Note.dataset_id == dataset_id,
        Note.pinned,
        Note.copy_of.is_(None),
        scopes,
        note_filter(request),
    )
    return [
        NoteRead.of(note)
        for note in await session.scalars(pinned.order_by(Note.created_at.desc()).limit(_PINNED))
    ]
