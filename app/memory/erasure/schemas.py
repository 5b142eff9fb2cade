from typing import Literal
from uuid import UUID

from app.kit.schemas import Output, omitted_when_null


class ErasedCounts(Output):
    threads: int = 0
    episodes: int = 0
    facts: int = 0
    entities: int = 0
    notes: int | None = omitted_when_null("Only if there were any.")
    documents: int | None = omitted_when_null("Only if there were any.")
    records: int | None = omitted_when_null("Only if there were any.")


class DatasetErased(Output):
    dataset: str
    deleted: ErasedCounts


class ThreadErased(Output):
    thread_id: UUID
    deleted: Literal[True] = True


class MessageErased(Output):
    message_id: UUID
    deleted: Literal[True] = True
