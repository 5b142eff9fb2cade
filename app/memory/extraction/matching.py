"""Finds restatements and rivals that the rules alone would miss, by similarity and by a judge.

What is found is noted on the new claims. Which value wins is left to the timeline.
"""

from collections.abc import Sequence
from uuid import UUID

import numpy as np
from sqlalchemy import or_, select

from app.database.models import Claim
from app.database.models.enums import ClaimKind
from app.database.statements import is_in
from app.extractor.protocols import Said, Verdict
from app.jobs.run import Run
from app.kit.threads import in_thread
from app.memory.extraction.endings import as_known, as_said
from app.memory.extraction.evidence import is_vital
from app.memory.facts.attributes import Meaning, meaning, value_words
from app.memory.facts.entities import Embedding, mentioned
from app.memory.indexing.refusals import embed_in_parts
from app.memory.sources.derived import FACT_CORPUS, searched_text
from app.providers.protocols import Vector
from app.search.corpus import Corpus, best_rows
from app.tenancy.projects.settings import SemanticSettings
from app.text.predicates import PLANS, is_quote

_NEAREST = 10
_MAX_PAIRS = 200
_MAX_STORED = 2000


async def match_claims(
    run: Run,
    claims: Sequence[Claim],
    endings: Sequence[tuple[Claim, Said, Said]] = (),
    *,
    judged: bool,
) -> tuple[dict[str, Embedding], list[Claim]]:
    """The vectors of each claim's text and of each name in it, and the endings that were confirmed.

    If `judged`, it makes at most one model call. If that fails, so does the job, and it is tried
    again.
    """
    claims = [claim for claim in claims if claim.kind != ClaimKind.END]
    embedded = await _embed(run, claims)
    endings = endings[:_MAX_PAIRS]
    doubtful = await _link(run, claims, embedded, judged=judged)
    doubtful = doubtful[: _MAX_PAIRS - len(endings)] if judged else []
    pairs = [(later, earlier) for _, later, earlier in endings] + [
        (as_said(a), as_said(b)) for a, b in doubtful
    ]
    verdicts = await _judged(run, pairs)
    for (claim, other), verdict in zip(doubtful, verdicts[len(endings) :], strict=True):
        if verdict == "same" and _may_restate(claim, other):
            _merge(claim, other)
        elif verdict == "conflict" and _may_exclude(claim, other):
            claim.rivals = [*claim.rivals, other.restates or _sense(other).key]
    return embedded, [
        ending
        for (ending, *_), verdict in zip(endings, verdicts, strict=False)
        if verdict == "conflict"
    ]


async def _judged(run: Run, pairs: Sequence[tuple[Said, Said]]) -> list[Verdict]:
    """An ending and a likeness may raise the same pair, which is asked about once."""
    asked = {(a.statement, b.statement): (_masked(run, a), _masked(run, b)) for a, b in pairs}
    verdicts = await run.meter.analyst.judge(list(asked.values())) if asked else []
    by_pair = dict(zip(asked, verdicts, strict=True))
    return [by_pair[later.statement, earlier.statement] for later, earlier in pairs]


def _masked(run: Run, said: Said) -> Said:
    return Said(
        run.meter.masked(said.statement), said.day, said.quote and run.meter.masked(said.quote)
    )


async def _embed(run: Run, claims: Sequence[Claim]) -> dict[str, Embedding]:
    texts = [text for claim in claims for text in (searched_text(claim), *mentioned(claim))]
    texts = list(dict.fromkeys(texts))
    embedding_model = run.runtime.providers.embedding_model
    if not texts or embedding_model is None:
        return {}
    vectors: list[Vector | None] = []
    async for count, part in embed_in_parts(run, list(map(run.meter.masked, texts)), "claims"):
        vectors += list(part.vectors) if part else [None] * count
    # A fact whose text is refused is stored all the same, and found by its words.
    return {
        text: Embedding(vector, embedding_model)
        for text, vector in zip(texts, vectors, strict=True)
        if vector is not None
    }


async def _link(
    run: Run,
    claims: Sequence[Claim],
    embedded: dict[str, Embedding],
    *,
    judged: bool,
) -> list[tuple[Claim, Claim]]:
    """Merges plain restatements, and returns the pairs that only a judge can settle."""
    settings = run.settings.semantic
    vectors = {c: embedded[searched_text(c)].vector for c in claims if searched_text(c) in embedded}
    stored, nearness = await _stored_candidates(run, claims, vectors, judged=judged)
    return await in_thread(_compare, claims, vectors, stored, nearness, settings)


def _compare(
    claims: Sequence[Claim],
    vectors: dict[Claim, Vector],
    stored: list[Claim],
    nearness: dict[tuple[Claim, UUID | None], float],
    settings: SemanticSettings,
) -> list[tuple[Claim, Claim]]:
    doubtful: list[tuple[Claim, Claim]] = []
    for number, claim in enumerate(claims):
        similar = {other: nearness.get((claim, other.fact_id), 0.0) for other in stored}
        for other in claims[:number]:
            are_embedded = claim in vectors and other in vectors
            similar[other] = float(vectors[claim] @ vectors[other]) if are_embedded else 0.0
        others = [other for other in similar if other.subject == claim.subject]
        others.sort(key=lambda other: -similar[other])
        same_slot = [other for other in others if other.slot == claim.slot]
        if duplicate := next((o for o in same_slot if _sense(o).key == _sense(claim).key), None):
            claim.restates, claim.rivals = duplicate.restates, list(duplicate.rivals)
            continue
        close = [other for other in others if similar[other] >= settings.fact_dedup_threshold]
        if duplicate := next(
            (o for o in close if _may_restate(claim, o) and _nested(claim, o)), None
        ):
            _merge(claim, duplicate)
        elif claim.confidence >= settings.retrieval_min_confidence:
            band = [other for other in others if similar[other] >= settings.contradiction_band_min]
            asked = [other for other in band if _may_restate(claim, other)]
            asked += [other for other in same_slot if _may_exclude(claim, other)]
            doubtful += [(claim, other) for other in list(dict.fromkeys(asked))[:_NEAREST]]
    return doubtful


async def _stored_candidates(
    run: Run, claims: Sequence[Claim], vectors: dict[Claim, Vector], *, judged: bool
) -> tuple[list[Claim], dict[tuple[Claim, UUID | None], float]]:
    """A claim of each fact that is near a new one or in an undecided slot, and the cosines."""
    settings = run.settings.semantic
    floor = min(settings.contradiction_band_min, settings.fact_dedup_threshold)

    def nearest(corpus: Corpus) -> dict[tuple[Claim, UUID | None], float]:
        found: dict[tuple[Claim, UUID | None], float] = {}
        for claim, vector in vectors.items():
            cosines = np.nan_to_num(corpus.similarities(vector))
            allowed = corpus.alive & (cosines >= floor) & (corpus.column("retracted") == 0)
            for row in best_rows(cosines, allowed, _NEAREST, ties=corpus.column("valid_at")):
                found[claim, corpus.ids[row]] = float(cosines[row])
        return found

    if not claims:
        return [], {}
    searcher = await run.runtime.corpora.searcher(run.dataset.id)
    nearness = await searcher.scan(FACT_CORPUS, nearest)
    undecided = {claim.slot for claim in claims if judged and not _sense(claim).known}
    async with run.runtime.db.read() as session:
        stored = await session.scalars(
            select(Claim)
            .where(
                Claim.dataset_id == run.dataset.id,
                is_in(Claim.subject, {claim.subject for claim in claims}),
                or_(is_in(Claim.slot, undecided), is_in(Claim.fact_id, {f for _, f in nearness})),
                Claim.fact_id.is_not(None),
                Claim.withdrawn.is_(None),
            )
            .order_by(Claim.holds_at.desc())
            .limit(_MAX_STORED)
        )
    new_ids = {claim.id for claim in claims}
    return list({c.fact_id: c for c in stored if c.id not in new_ids}.values()), nearness


def _sense(claim: Claim) -> Meaning:
    return meaning(claim.predicate, claim.object)


def _may_restate(a: Claim, b: Claim) -> bool:
    """However alike they sound, another number, name or polarity makes another statement."""
    x, y = _sense(a), _sense(b)
    numbers = [[word for word in sense.value if not word.isalpha()] for sense in (x, y)]
    other_name = a.object_is_entity and b.object_is_entity and x.value != y.value
    return (
        (a.kind, x.negative, numbers[0]) == (b.kind, y.negative, numbers[1])
        and (a.slot == b.slot or not (x.known or y.known))
        and a.predicate.startswith("plans") == b.predicate.startswith("plans")
        and a.predicate.startswith("used to") == b.predicate.startswith("used to")
        and not other_name
        # In a sentence, one added word can be a "not".
        and not (is_quote(a) or is_quote(b))
        and not set(x.value).isdisjoint(y.value)
    )


def _nested(a: Claim, b: Claim) -> bool:
    """Whether one only adds words to the other."""
    x, y = (set(value_words(f"{claim.predicate} {claim.object}")) for claim in (a, b))
    return x <= y or y <= x


def _may_exclude(a: Claim, b: Claim) -> bool:
    """A judge may only set two values of one attribute against each other."""
    undecided = not (_sense(a).known or _sense(b).known)
    is_open = not (is_vital(as_known(b)) or is_quote(a) or is_quote(b))
    # People have many plans and ailments at once.
    is_open &= not (b.is_constraint or b.predicate.startswith(PLANS))
    return a.slot == b.slot and undecided and is_open and a.kind == b.kind == ClaimKind.STATE


def _merge(claim: Claim, duplicate: Claim) -> None:
    claim.slot, claim.restates = duplicate.slot, duplicate.restates or _sense(duplicate).key
