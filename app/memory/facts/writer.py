"""The one place where facts are written: it makes them follow from the claims."""

from collections import defaultdict
from collections.abc import AsyncIterator, Collection, Iterable, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from datetime import datetime
from uuid import UUID, uuid4

from sqlalchemy import update

from app.database.models import Claim, Fact, FactVersion
from app.database.models.enums import ClaimKind, ProfileRank
from app.database.sessions import WriteSession
from app.database.statements import is_in
from app.jobs.briefs import queue_briefs
from app.jobs.webhooks.events import facts_changed
from app.kit import clock
from app.kit.threads import in_thread
from app.memory.facts import entities
from app.memory.facts.entities import Embedding
from app.memory.facts.loading import TouchedSlots, load_history
from app.memory.facts.spans import Span
from app.memory.facts.timeline import object_of, timeline
from app.memory.indexing.service import queue_indexing
from app.memory.sources.derived import FACT_CORPUS, FACTS, searched_text
from app.runtime import Runtime
from app.search.specs import next_revision
from app.tenancy.datasets.service import DatasetRef
from app.tenancy.projects.settings import SemanticSettings
from app.text.people import INTRODUCES
from app.text.terms import term_hashes

_ROWS = 200


@dataclass
class FactWriter:
    """Collects changes to claims. `write_facts` makes one."""

    session: WriteSession
    dataset: DatasetRef
    revision: int
    # By text, for facts and entities whose vectors are already known.
    embedded: Mapping[str, Embedding]
    # The facts that were made or changed.
    changed: list[Fact] = field(default_factory=list)
    erased: list[UUID] = field(default_factory=list)
    # For facts that come in already retracted, from another service: when they were.
    invalid_since: dict[UUID, datetime] = field(default_factory=dict)
    _touched: set[tuple[str, str]] = field(default_factory=set)
    _renamed: bool = False
    _added: list[Claim] = field(default_factory=list)
    _only_added: bool = True

    def touch(self, statements: Iterable[Claim | Fact]) -> None:
        slots = {(statement.subject, statement.slot) for statement in statements}
        self._touched |= slots
        self._only_added &= not slots

    async def add(self, claims: Sequence[Claim]) -> None:
        self._touched.update((claim.subject, claim.slot) for claim in claims)
        self._added += claims
        self.session.add_all(claims)
        await entities.record_mentions(self.session, claims, self.revision, self.embedded)

    async def forget_unmentioned(self) -> None:
        """After claims were removed: drop the entities that only they named."""
        self.revision = await next_revision(
            self.session, self.dataset.id, FACT_CORPUS, erasing=True
        )
        self._renamed |= await entities.prune_unmentioned(self.session, self.dataset.id)

    async def _finish(self) -> None:
        if not self._touched:
            return
        semantic = SemanticSettings(**self.dataset.project_settings.get("semantic", {}))
        aliases, renamed = await entities.refresh_aliases(
            self.session, self.dataset.id, self.revision, semantic.entity_resolution_threshold
        )
        renamed |= self._renamed
        slots = None if renamed else self._slots(aliases)
        moments = [moment for claim in self._added for moment in (claim.valid_at, claim.holds_at)]
        since = min(moments) if self._only_added else None
        claims, facts = await load_history(self.session, self.dataset.id, slots, since)
        now = clock.now()
        # It only reads and sets attributes of rows that are loaded, so a thread may do it.
        new, outdated, versions = await in_thread(self._follow, claims, facts, aliases, now)
        for start in range(0, len(new), _ROWS):
            self.session.add_all(new[start : start + _ROWS])
            await self.session.flush()
        await self._replace_versions(outdated, versions, now)
        changed = [*self.erased, *dict.fromkeys(fact.id for fact in self.changed)]
        await facts_changed(self.session, self.dataset, changed)
        if changed:
            await queue_briefs(self.session, self.dataset)

    def _slots(self, aliases: Mapping[str, str]) -> TouchedSlots:
        subjects = {aliases.get(subject, subject) for subject, _ in self._touched}
        subjects.update([alias for alias, name in aliases.items() if name in subjects])
        return TouchedSlots(subjects, {slot for _, slot in self._touched})

    def _follow(
        self,
        claims: list[Claim],
        facts: dict[UUID, Fact],
        aliases: Mapping[str, str],
        now: datetime,
    ) -> tuple[list[Fact], list[UUID], list[FactVersion]]:
        """Changes the facts. Returns the new ones, those whose span changed, and the new spans."""
        by_slot = defaultdict(list)
        for claim in claims:
            by_slot[aliases.get(claim.subject, claim.subject), claim.slot].append(claim)
        spans = [span for slot in by_slot.values() for span in timeline(slot, aliases)]
        ids = _match(spans, facts)
        new: list[Fact] = []
        outdated: list[UUID] = []
        versions = []
        for span in spans:
            fact = facts.get(ids[span])
            withdrawn = span.claims[0].withdrawn is not None
            values = _wording(span, aliases)
            if not withdrawn:
                over = span.cut_short and not span.runs_past(now)
                since = fact and fact.invalid_at
                values |= {
                    "valid_at": span.start,
                    "valid_until": span.end,
                    "superseded_by": ids[span.successor] if span.successor else None,
                    "invalid_at": (since or now) if over else None,
                }
                if not fact or (fact.valid_at, fact.valid_until) != (span.start, span.end):
                    outdated.append(ids[span])
                    versions.append(span)
            elif fact is None:
                since = self.invalid_since.get(ids[span], now)
                values |= {"valid_at": span.start, "valid_until": span.claims[0].valid_until}
                values |= {"invalid_at": since, "retracted_at": since}
            if fact is None:
                fact = Fact(dataset_id=self.dataset.id, id=ids[span], created_at=now)
                new.append(fact)
            self._assign(fact, values)
            for claim in span.claims:
                if claim.fact_id != fact.id:
                    claim.fact_id = fact.id
        believed = {ids[span] for span in spans if not span.claims[0].withdrawn}
        for fact in facts.values():
            if fact.id not in believed and fact.retracted_at is None:
                self._assign(fact, {"retracted_at": now, "invalid_at": fact.invalid_at or now})
                outdated.append(fact.id)
        return (
            new,
            outdated,
            [
                FactVersion(
                    dataset_id=self.dataset.id,
                    fact_id=ids[span],
                    valid_at=span.start,
                    valid_until=span.end,
                    created_at=now,
                )
                for span in versions
            ],
        )

    def _assign(self, fact: Fact, values: dict[str, object]) -> None:
        if all(getattr(fact, name) == value for name, value in values.items()):
            return
        text_before = fact.subject and searched_text(fact)
        for name, value in values.items():
            setattr(fact, name, value)
        fact.revision = self.revision
        self.changed.append(fact)
        if (text := searched_text(fact)) != text_before:
            known = self.embedded.get(text)
            fact.terms = term_hashes(text)
            fact.embedding = known.vector.tolist() if known else None
            fact.embedding_model = known.model if known else None

    async def _replace_versions(
        self, fact_ids: Collection[UUID], versions: list[FactVersion], now: datetime
    ) -> None:
        await self.session.flush()
        if fact_ids:
            await self.session.execute(
                update(FactVersion)
                .where(
                    FactVersion.dataset_id == self.dataset.id,
                    is_in(FactVersion.fact_id, fact_ids),
                    FactVersion.replaced_at.is_(None),
                )
                .values(replaced_at=now),
                execution_options={"synchronize_session": False},
            )
        self.session.add_all(versions)
        await self.session.flush()


@asynccontextmanager
async def write_facts(
    session: WriteSession,
    runtime: Runtime,
    dataset: DatasetRef,
    embedded: Mapping[str, Embedding] | None = None,
) -> AsyncIterator[FactWriter]:
    """Waits until no other transaction is changing this dataset's facts.

    When the block ends, the facts are brought up to date, announced, and queued for indexing.
    """
    revision = await next_revision(session, dataset.id, FACT_CORPUS)
    writer = FactWriter(session, dataset, revision, embedded or {})
    yield writer
    await writer._finish()
    if any(fact.embedding_model != runtime.providers.embedding_model for fact in writer.changed):
        await queue_indexing(session, runtime, dataset, FACTS.index_job)


def _wording(span: Span, aliases: Mapping[str, str]) -> dict[str, object]:
    first = span.claims[0]
    sourced = next((claim for claim in span.claims if claim.message_id), first)
    sources = dict.fromkeys(claim.message_id for claim in span.claims if claim.message_id)
    value = object_of(first, aliases)
    return {
        "subject": aliases.get(first.subject, first.subject),
        "predicate": first.predicate,
        "object": value,
        "object_is_entity": first.object_is_entity and value not in aliases,
        "statement": first.statement,
        "planned_for": max(span.claims, key=lambda c: (bool(c.planned_for), c.said_at)).planned_for,
        "slot": first.slot,
        "doubted_in": span.doubted_in,
        "profile_rank": _profile_rank(span),
        "confidence": max(claim.confidence for claim in span.claims),
        "valid_at_precision": min(span.claims, key=lambda c: c.valid_at).valid_at_precision,
        "utc_offset": first.utc_offset,
        "source_quote": sourced.source_quote,
        "episode_id": sourced.episode_id,
        "source_message_ids": list(sources),
    }


def _profile_rank(span: Span) -> ProfileRank:
    first = span.claims[0]
    if first.kind == ClaimKind.EVENT or first.predicate.startswith(("plans", "used to")):
        return ProfileRank.EVENT
    return max(
        span.meaning.profile_rank,
        ProfileRank.IDENTITY if INTRODUCES.fullmatch(first.predicate) else ProfileRank.STATE,
        ProfileRank.CONSTRAINT
        if any(claim.is_constraint for claim in span.claims)
        else ProfileRank.STATE,
    )


def _match(spans: list[Span], facts: Mapping[UUID, Fact]) -> dict[Span, UUID]:
    """Give each span the fact that its claims had before, so that ids stay the same."""
    ids = {span: span.claims[0].fact_id for span in spans if span.claims[0].withdrawn}
    free = {fact.id for fact in facts.values() if fact.retracted_at is None} - set(ids.values())
    matched: dict[Span, UUID] = {}
    for span in spans:
        earlier = next((claim.fact_id for claim in span.claims if claim.fact_id in free), None)
        matched[span] = ids.get(span) or earlier or uuid4()
        free.discard(matched[span])
    return matched
