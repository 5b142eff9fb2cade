"""The profile: what is worth knowing about a user whatever they ask."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from itertools import chain, zip_longest
from uuid import UUID

from sqlalchemy import or_, select

from app.database.models import Note
from app.database.models.enums import ProfileRank
from app.memory.facts.attributes import meaning
from app.memory.facts.names import USER
from app.memory.notes.schemas import NoteRead
from app.memory.recall.query.filters import note_filter
from app.memory.recall.query.understanding import Search
from app.memory.recall.schemas import Profile, RecalledFact, RecalledRecord
from app.text.doses import DOSE
from app.text.lexicon import ALLERGY, ELDERS, HOUSEHOLD, PETS
from app.text.people import INTRODUCES, UNNAMED, People
from app.text.predicates import CONSTRAINT, SAID, is_quote

# Who somebody is, most telling first. Other attributes follow these.
_IDENTITY = ("name", "alias", "home", "employer", "occupation", "spouse", "partner", "age")
_PINNED = 20
# After so many, the lines on who somebody is give way to all the others.
_CORE = 8
_CIRCLE = HOUSEHOLD | PETS | ELDERS | {"family", "eldest", "oldest", "youngest"}
_OWN = re.compile(r"\b(?:i|im|ive|me|we|us)\b", re.IGNORECASE)
_MY = re.compile(r"\bmy\b", re.IGNORECASE)
_MEDICINE = re.compile(r"\b(?:takes?|taking|prescri\w+|medic\w+|pills?|tablets?|inhaler)\b", re.I)
_DIET = re.compile(r"vegan|vegetarian|halal|kosher", re.IGNORECASE)


def arrange(
    facts: Sequence[RecalledFact], ranks: Mapping[UUID, int], speakers: Collection[str]
) -> Profile:
    """Of other people it has only their constraints, since a meal is cooked for them too. A fact
    that is in doubt is left out, unless it is a constraint. The order depends on the facts alone.
    """
    facts = sorted(facts, key=lambda f: (f.valid_at, f.created_at, f.object), reverse=True)

    def of_rank(rank: ProfileRank) -> list[RecalledFact]:
        ranked = [fact for fact in facts if ranks[fact.fact_id] == rank]
        if rank is ProfileRank.CONSTRAINT:
            return [fact for fact in ranked if not _is_quoted_in(fact, ranked)]
        return [fact for fact in ranked if fact.subject in speakers and not fact.doubted_in]

    requests = of_rank(ProfileRank.REQUEST)
    # One sentence can be both: "my eyes are bad, so never give me tables".
    asked = {f'"{request.object}"' for request in requests}
    passers_by = _named_once(facts)
    constraints = [
        each
        for each in of_rank(ProfileRank.CONSTRAINT)
        if each.object not in asked and each.fact_id not in passers_by
    ]

    return Profile(
        identity=sorted(filter(_is_close, of_rank(ProfileRank.IDENTITY)), key=_identity_order),
        constraints=_vital_first(constraints),
        requests=requests,
    )


def with_later_words(constraints: Sequence[RecalledFact]) -> dict[UUID, list[RecalledFact]]:
    """For each constraint, all that must be read with it, oldest first: those that one later
    sentence has put in doubt, and that sentence."""
    by_kind = sorted(constraints, key=is_quote)
    said_in = {source: fact for fact in by_kind for source in fact.source_message_ids}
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


def _named_once(facts: Sequence[RecalledFact]) -> set[UUID]:
    """The facts on people outside the family circle whom only one message tells of."""
    people = People.of((fact.subject, fact.predicate, fact.object) for fact in reversed(facts))
    about, sources = {}, defaultdict(set)
    for fact in facts:
        whose = fact.object if fact.subject == USER else fact.subject.replace(UNNAMED, "my ")
        them = people.mentioned_in(whose)
        # In "my doctor upped my dose", the second "my" is of no person.
        is_own = _OWN.search(whose) or len(_MY.findall(whose)) > len(them)
        about[fact.fact_id] = [] if is_own else them
        for person in about[fact.fact_id]:
            sources[person].update(fact.source_message_ids)
    outsiders = {
        person
        for person, told_in in sources.items()
        if len(told_in) == 1 and person.role and person.role.rpartition(" ")[2] not in _CIRCLE
    }
    return {fact_id for fact_id, them in about.items() if them and outsiders.issuperset(them)}


def _is_close(fact: RecalledFact) -> bool:
    """A wife or a dog is worth knowing of on every turn. A landlord is found when it matters."""
    role = INTRODUCES.fullmatch(fact.predicate)
    return role is None or role[1].rpartition(" ")[2] in HOUSEHOLD | PETS


def _identity_order(fact: RecalledFact) -> int:
    attribute = meaning(fact.predicate, fact.object).attribute
    if attribute in _IDENTITY:
        return _IDENTITY.index(attribute)
    return len(_IDENTITY) + (not INTRODUCES.fullmatch(fact.predicate))


def is_vital(fact: RecalledFact) -> bool:
    """An allergy or a medicine."""
    text = f"{fact.predicate} {fact.object}"
    return any(pattern.search(text) for pattern in (ALLERGY, DOSE, _MEDICINE))


def _vital_first(constraints: Sequence[RecalledFact]) -> list[RecalledFact]:
    """Allergies, then medicines, then diets, then firm tastes. Among equals, the order stays.

    A diet that is told of again and again counts as one once, or it would crowd all else out.
    """
    diets: set[tuple[str, str]] = set()

    def urgency(fact: RecalledFact) -> int:
        if is_vital(fact):
            return 0 if ALLERGY.search(f"{fact.predicate} {fact.object}") else 1
        if diet := _DIET.search(fact.object):
            is_new = (told := (fact.subject, diet[0].lower())) not in diets
            diets.add(told)
            return 2 if is_new else 3
        return 2 if fact.predicate not in (SAID, CONSTRAINT) else 3

    return sorted(constraints, key=urgency)


def by_urgency(profile: Profile) -> list[RecalledFact | NoteRead | RecalledRecord]:
    """Allergies and medicines. Then each section's first, each one's second and so on, so that a
    small budget has some of all."""
    vital = list(filter(is_vital, profile.constraints))
    core, rest = profile.identity[:_CORE], profile.identity[_CORE:]
    sections = (core, profile.constraints[len(vital) :], profile.requests, profile.notes)
    return [item for item in chain(vital, *zip_longest(profile.records, *sections), rest) if item]


async def pinned_notes(search: Search) -> list[NoteRead]:
    request, scopes = search.request, Note.scope != "session"
    if request.scopes is not None:
        scopes = or_(
            False,
            *(
                (Note.scope == ref.scope) & (Note.scope_id == (ref.scope_id or ""))
                for ref in request.scopes
            ),
        )
    pinned = select(Note).where(
        Note.dataset_id == search.dataset.id,
        Note.pinned,
        Note.copy_of.is_(None),
        scopes,
        note_filter(request),
    )
    newest = pinned.order_by(Note.created_at.desc(), Note.id).limit(_PINNED)
    async with search.runtime.db.read() as session:
        return [NoteRead.of(note) for note in await session.scalars(newest)]
