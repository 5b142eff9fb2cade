"""Entities: the names that claims mention, and which of them are one thing."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from uuid import UUID

from sqlalchemy import Select, Text, case, delete, func, literal, select, union, update
from sqlalchemy.dialects.postgresql import ARRAY, insert
from sqlalchemy.orm import aliased

from app.database.models import Claim, Entity, Fact
from app.database.models.enums import ClaimKind
from app.database.sessions import ReadSession, WriteSession
from app.kit.threads import by_size
from app.memory.facts.attributes import meaning
from app.memory.facts.names import USER
from app.providers.protocols import Vector
from app.text.predicates import ALIAS
from app.text.terms import fold, term_hashes

_ALIAS_SLOT = meaning(ALIAS, "").slot
_SPACING = re.compile(r"[\s'.-](?!\d)")
# A usual length, by which to judge how much text some names are.
_NAME_CHARS = 20


@dataclass(frozen=True)
class Embedding:
    vector: Vector
    model: str


def mentioned(claim: Claim) -> dict[str, str]:
    """The names in a claim, with their types."""
    if claim.kind == ClaimKind.END:
        return {}
    subject = {claim.subject: "PERSON" if claim.subject == USER else claim.subject_type}
    return ({claim.object: claim.object_type} if claim.object_is_entity else {}) | subject


async def record_mentions(
    session: WriteSession,
    claims: Sequence[Claim],
    revision: int,
    embedded: Mapping[str, Embedding],
) -> None:
    """`embedded` has the vectors that are known, by name."""
    rows = [
        {
            "dataset_id": claim.dataset_id,
            "name": name,
            "type": kind,
            "last_mentioned_at": claim.said_at,
            "terms": term_hashes(name),
            "revision": revision,
            "embedding": embedded[name].vector if name in embedded else None,
            "embedding_model": embedded[name].model if name in embedded else None,
        }
        for claim in claims
        for name, kind in mentioned(claim).items()
    ]
    if not rows:
        return
    statement = insert(Entity)
    new = statement.excluded
    # Any type beats the fallback. Between two others the choice is arbitrary but stable.
    kind = case(
        (Entity.type == "THING", new.type),
        (new.type == "THING", Entity.type),
        else_=func.least(Entity.type, new.type),
    )
    latest = func.greatest(Entity.last_mentioned_at, new.last_mentioned_at)
    await (await session.connection()).execute(
        statement.on_conflict_do_update(
            index_elements=[Entity.dataset_id, Entity.name],
            set_={"type": kind, "last_mentioned_at": latest},
        ),
        rows,
    )


async def prune_unmentioned(session: WriteSession, dataset_id: UUID) -> bool:
    """Returns whether an alias was among those dropped."""
    claims = [Claim.dataset_id == dataset_id, Claim.kind != ClaimKind.END]
    in_use = union(
        select(Claim.subject).where(*claims),
        select(Claim.object).where(*claims, Claim.object_is_entity),
    )
    unused = [Entity.dataset_id == dataset_id, Entity.name.not_in(in_use)]
    return any(await session.scalars(delete(Entity).where(*unused).returning(Entity.alias_of)))


async def aliases_in(session: ReadSession, dataset_id: UUID) -> dict[str, str]:
    """Each alias with the name that it stands for."""
    stored = select(Entity.name, Entity.alias_of).where(
        Entity.dataset_id == dataset_id, Entity.alias_of.is_not(None)
    )
    return {alias: name for alias, name in await session.execute(stored) if name}


def claims_beside(statement: Claim | Fact, aliases: Mapping[str, str]) -> Select[Claim]:
    """The claims in its slot, under any name of its subject."""
    name = aliases.get(statement.subject, statement.subject)
    spellings = {name, *(alias for alias, meant in aliases.items() if meant == name)}
    return select(Claim).where(
        Claim.dataset_id == statement.dataset_id,
        Claim.subject.in_(spellings),
        Claim.slot == statement.slot,
    )


async def refresh_aliases(
    session: WriteSession, dataset_id: UUID, revision: int, threshold: float
) -> tuple[dict[str, str], bool]:
    """Each alias with the name that it stands for, and whether that differs from before."""
    # In one value, as a row for each name would hold the event loop.
    stored = select(func.array_agg(Entity.name)).where(Entity.dataset_id == dataset_id)
    names: Sequence[str] = await session.scalar(stored) or []
    before = await aliases_in(session, dataset_id)
    declared = await session.execute(
        select(Claim.subject, Claim.object).where(
            Claim.dataset_id == dataset_id,
            Claim.slot == _ALIAS_SLOT,
            Claim.subject != USER,
            Claim.object_is_entity,
            Claim.kind == ClaimKind.STATE,
            Claim.withdrawn.is_(None),
        )
    )
    known, respelled = await by_size(
        _NAME_CHARS * len(names), lambda: (set(names), _respellings(names))
    )
    pairs = [(a, b) for a, b in declared if a in known and b in known and b != USER]
    pairs += await _close_in_meaning(session, dataset_id, respelled, threshold)
    aliases = _longest_names(pairs)
    changed = [name for name in before | aliases if aliases.get(name) != before.get(name)]
    for name in changed:
        await session.execute(
            update(Entity)
            .where(Entity.dataset_id == dataset_id, Entity.name == name)
            .values(alias_of=aliases.get(name), revision=revision)
        )
    return aliases, bool(changed)


def _respellings(known: Sequence[str]) -> list[tuple[str, str]]:
    """Pairs that differ only in accents or spacing, or where one is the other's initials.

    Names that merely look alike, such as Ana and Anna, are never candidates.
    """
    by_letters = defaultdict(list)
    folded = {name: fold(name) for name in known}
    for name, plain in folded.items():
        by_letters[_SPACING.sub("", plain)].append(name)
    pairs = [(same[0], other) for same in by_letters.values() for other in same[1:]]
    for name, plain in folded.items():
        if len(words := plain.split()) > 1:
            initials = "".join(word[0] for word in words if word not in ("of", "and"))
            pairs += [(name, short) for short in by_letters.get(initials, [])]
    return pairs


async def _close_in_meaning(
    session: ReadSession, dataset_id: UUID, pairs: list[tuple[str, str]], threshold: float
) -> list[tuple[str, str]]:
    if not pairs:
        return []
    a, b = aliased(Entity), aliased(Entity)
    sides = (literal(list(side), ARRAY(Text)) for side in zip(*pairs, strict=True))
    wanted = func.unnest(*sides).table_valued("one", "other").render_derived()
    comparable = a.embedding_model == b.embedding_model
    similarity = case((comparable, -a.embedding.max_inner_product(b.embedding)))
    rows = await session.execute(
        select(a.name, b.name)
        .select_from(wanted)
        .join(a, (a.dataset_id == dataset_id) & (a.name == wanted.c.one))
        .join(b, (b.dataset_id == a.dataset_id) & (b.name == wanted.c.other))
        .where(
            b.dataset_id == dataset_id,
            a.type == b.type,
            # While vectors cannot be compared, an earlier decision stands.
            func.coalesce(
                similarity >= threshold,
                func.coalesce(a.alias_of, a.name) == func.coalesce(b.alias_of, b.name),
            ),
        )
    )
    return [(first, second) for first, second in rows]


def _longest_names(pairs: list[tuple[str, str]]) -> dict[str, str]:
    groups: dict[str, set[str]] = {}
    for a, b in pairs:
        joined = groups.get(a, {a}) | groups.get(b, {b})
        groups.update(dict.fromkeys(joined, joined))
    longest = {
        name: max(group, key=lambda n: ("'s " not in n, len(n), n))
        for name, group in groups.items()
    }
    return {name: canonical for name, canonical in longest.items() if name != canonical}
