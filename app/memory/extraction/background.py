"""Loads what extraction knows beside a window: the thread's earlier turns, and the facts."""

from collections.abc import Sequence
from contextlib import suppress
from uuid import UUID

import numpy as np
from sqlalchemy import ColumnElement, func, select

from app.database.models import Claim, Fact, Message
from app.database.models.enums import ClaimKind, ProfileRank
from app.database.sessions import ReadSession
from app.extractor.protocols import Background, KnownFact, Turn
from app.jobs.run import Run
from app.memory.extraction.utterances import Utterance
from app.memory.facts.attributes import meaning
from app.memory.sources.derived import FACT_CORPUS, fact_text
from app.providers.protocols import ProviderError
from app.search.corpus import Corpus
from app.tenancy.datasets.service import DatasetRef
from app.text.people import INTRODUCES
from app.text.recalled import without_recalled
from app.text.secrets import secret_spans, with_masks
from app.text.terms import term_hashes, terms

_EARLIER_TURNS = 60
_EARLIER_CHARS = 2000
_FACTS = 500
# A language model is shown the facts that bear most on the window.
_FACTS_SHOWN = 30
_TURNS_COMPARED = 20


async def load_background(
    session: ReadSession,
    dataset: DatasetRef,
    utterances: Sequence[Utterance],
    own_claims: ColumnElement[bool],
    thread_id: UUID | None,
) -> tuple[list[Turn], list[KnownFact]]:
    """As things stood before the window, even if it or later ones have been read already."""
    if not utterances:
        return [], []
    return await _earlier(session, dataset, thread_id, utterances[0].number), await _facts(
        session, dataset, utterances, own_claims, thread_id
    )


async def _earlier(
    session: ReadSession, dataset: DatasetRef, thread_id: UUID | None, before: int
) -> list[Turn]:
    if thread_id is None or before == 1:
        return []
    rows = await session.execute(
        select(
            Message.sequence_number,
            Message.role,
            Message.name,
            # With enough beyond the cut to recognise a secret that it runs through.
            func.left(Message.content, 2 * _EARLIER_CHARS),
            Message.created_at,
            Message.is_private,
        )
        .filter_by(dataset_id=dataset.id, thread_id=thread_id, is_summary=False, is_discarded=False)
        .where(Message.sequence_number < before, Message.role.in_(["user", "assistant"]))
        .order_by(Message.sequence_number.desc())
        .limit(_EARLIER_TURNS)
    )
    turns, is_hidden = [], False
    for number, role, name, text, at, is_private in reversed(rows.all()):
        is_hidden = is_private or (is_hidden and role != "user")
        text = "" if is_hidden else without_recalled(text)
        spans = secret_spans(text) if dataset.masks_secrets else []
        turns.append(Turn(number, role, name, with_masks(text[:_EARLIER_CHARS], spans), at))
    return turns


async def _facts(
    session: ReadSession,
    dataset: DatasetRef,
    utterances: Sequence[Utterance],
    own_claims: ColumnElement[bool],
    thread_id: UUID | None,
) -> list[KnownFact]:
    times = [utterance.said_at for utterance in utterances]
    in_dataset = Claim.dataset_id == dataset.id
    # A fact that an earlier reading of this window closed, perhaps as of a past day, still counts.
    backdated = await session.scalar(select(func.min(Claim.valid_at)).where(in_dataset, own_claims))
    words = {
        term
        for each in utterances
        if each.role == "user"
        for term in term_hashes(each.text[:_EARLIER_CHARS])
    }
    bears_on_it = (Fact.profile_rank >= ProfileRank.IDENTITY) | Fact.terms.overlap(list(words))
    rows = await session.execute(
        select(
            Fact.id,
            Fact.subject,
            Fact.predicate,
            Fact.object,
            Fact.slot,
            Fact.profile_rank,
            Fact.valid_until,
            Claim.said_at,
            Claim.source_quote,
            Claim.position,
            Message.thread_id,
            Message.sequence_number,
        )
        .join_from(Claim, Fact)
        .outerjoin(Message)
        .where(
            in_dataset,
            own_claims.is_not(True),
            Claim.kind == ClaimKind.STATE,
            Claim.withdrawn.is_(None),
            Claim.said_at <= max(times),
            Fact.retracted_at.is_(None),
            func.coalesce(Fact.valid_until >= min([*times, *filter(None, [backdated])]), True),
        )
        .order_by(bears_on_it.desc(), Claim.said_at.desc())
        .limit(_FACTS)
    )
    in_order = sorted(rows, key=lambda row: (row.said_at, row.sequence_number or 0, row.position))
    facts = [
        KnownFact(
            id=row.id,
            subject=row.subject,
            predicate=row.predicate,
            object=row.object,
            said_at=row.said_at,
            quote=row.source_quote,
            valid_until=row.valid_until,
            is_constraint=row.profile_rank == ProfileRank.CONSTRAINT,
            slot=row.slot,
            turn=row.sequence_number if thread_id and row.thread_id == thread_id else None,
        )
        for row in {row.id: row for row in in_order}.values()
    ]
    return sorted(facts, key=lambda fact: fact.said_at)


async def read_background(
    run: Run,
    turns: Sequence[Turn],
    earlier: Sequence[Turn],
    facts: Sequence[KnownFact],
    *,
    locally: bool = False,
) -> Background:
    """`locally` is for the local extractor, even if there is a language model."""
    providers, settings = run.runtime.providers, run.settings.semantic
    if providers.language_model and not locally:
        # Facts from before masking was switched on may hold a secret.
        facts = [fact for fact in facts if run.meter.masked(fact.object) == fact.object]
        facts = await _most_relevant(run, turns, facts) if len(facts) > _FACTS_SHOWN else facts
    readings = await providers.reader.read(earlier, turns)
    return Background(earlier, readings, facts, settings.remember, settings.never_remember)


async def _most_relevant(
    run: Run, turns: Sequence[Turn], facts: Sequence[KnownFact]
) -> list[KnownFact]:
    said = [turn.text[:_EARLIER_CHARS] for turn in turns if turn.role == "user" and turn.text][
        -_TURNS_COMPARED:
    ]
    words = {term for text in said for term in terms(text)} - {"user"}
    scores = np.array(
        [
            len(words.intersection(terms(fact_text(fact)))) / 2
            + (
                meaning(fact.predicate, fact.object).profile_rank >= ProfileRank.IDENTITY
                or bool(INTRODUCES.fullmatch(fact.predicate))
            )
            / 4
            + place / len(facts) / 10
            for place, fact in enumerate(facts)
        ]
    )
    if said and run.runtime.providers.embedder:
        with suppress(ProviderError):  # the words alone will do
            vectors = await run.meter.embed([text[:600] for text in said], "background", query=True)
            ids = [fact.id for fact in facts]

            def nearness(corpus: Corpus) -> list[float]:
                best = np.nan_to_num([corpus.similarities(vector) for vector in vectors]).max(
                    axis=0
                )
                return [float(best[corpus.places([each] if each else [])].sum()) for each in ids]

            searcher = await run.runtime.corpora.searcher(run.dataset.id)
            scores += await searcher.scan(FACT_CORPUS, nearness)
    return [facts[place] for place in sorted(np.argsort(-scores)[:_FACTS_SHOWN])]
