"""Finds the texts that an embedder refuses, so that the others still get their vectors.

A refused row is marked as done for that model, and is found by its words alone.
"""

import logging
from collections.abc import AsyncGenerator, Sequence
from typing import Any

from sqlalchemy import ColumnElement, update

from app.database.models.base import SourceRow
from app.database.sessions import WriteSession
from app.jobs.run import Run
from app.kit.logs import fields
from app.memory.sources.derived import FACT_CORPUS
from app.memory.sources.descriptions import SearchableTable, SourceTable
from app.providers.protocols import Embeddings, ProviderError
from app.search.specs import next_revision
from app.tenancy.datasets.service import DatasetRef

log = logging.getLogger(__name__)

# The `embedding_progress` of a source that was refused.
REFUSED = {"refused": True}

# If these fail too, the cause is the key, the model or the server, and not a text.
_HARMLESS = ("Good morning.", "The sky is blue.")
_BROKEN_REPLIES = ("malformed_reply", "bad_embeddings")


async def embed_in_parts(
    run: Run, texts: Sequence[str], stage: str
) -> AsyncGenerator[tuple[int, Embeddings | None], None]:
    """Halves a batch that fails. Yields, in order, how many texts each part has and their vectors,
    which are None for a text that is refused. The caller stores each part before the next call."""
    parts, is_confirmed = [texts], False
    while parts:
        part = parts.pop()
        embedded = await _try(run, part, stage)
        if isinstance(embedded, ProviderError) and (len(part) == 1 or not is_confirmed):
            if isinstance(await _try(run, _HARMLESS, stage), ProviderError):
                raise embedded
            is_confirmed = True
            if len(part) == 1:  # the failure may have been a passing one
                embedded = await _try(run, part, stage)
        if isinstance(embedded, Embeddings):
            yield len(part), embedded
        elif len(part) > 1:
            parts += [part[len(part) // 2 :], part[: len(part) // 2]]
        else:
            log.warning("The embedder refused a text", extra=fields(code=embedded.code, of=stage))
            yield 1, None


async def _try(run: Run, texts: Sequence[str], stage: str) -> Embeddings | ProviderError:
    """Returns an error that one of the texts may have caused, and raises any other.

    A server error or a broken reply usually passes, but some servers give one for a certain text
    every time. So a text is blamed for those only in the job's last attempt.
    """
    try:
        return await run.meter.embeddings(texts, stage)
    except ProviderError as error:
        if not error.outage and error.code not in _BROKEN_REPLIES:
            return error
        is_last = run.job.attempts >= run.job.max_attempts and error.retry_after is None
        if is_last and error.code in ("provider_error", *_BROKEN_REPLIES):
            return error
        raise


def was_refused(table: SearchableTable[Any]) -> ColumnElement[bool]:
    model = table.model
    marked = (
        model.embedding_progress == REFUSED
        if issubclass(model, SourceRow)
        else model.embedding.is_(None)
    )
    return table.embedding_model.is_not(None) & marked


async def forget_refusals(
    session: WriteSession, dataset: DatasetRef, table: SearchableTable[Any]
) -> None:
    """The next index job tries those rows again."""
    await next_revision(
        session, dataset.id, table.corpus if isinstance(table, SourceTable) else FACT_CORPUS
    )
    refused = update(table.model).where(table.model.dataset_id == dataset.id, was_refused(table))
    await session.execute(
        refused.values(embedding_model=None), execution_options={"synchronize_session": False}
    )
