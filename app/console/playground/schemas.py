from uuid import UUID

from pydantic import Field

from app.kit.schemas import Input, NonEmptyText, Output, Text, Timestamp, omitted_when_null
from app.memory.recall.schemas import Recall


class ChatRequest(Input):
    content: NonEmptyText
    system_prompt: Text | None = None
    message_limit: int = Field(20, ge=1, le=100)
    verbose: bool = False


class StoredTurn(Output):
    message_id: UUID
    sequence_number: int
    role: str
    created_at: Timestamp


class AssistantTurn(StoredTurn):
    content: str


class PrepareSummary(Output):
    message_count: int
    truncated: bool
    compacted: bool


class RecallSummary(Output):
    episode_count: int
    fact_count: int
    has_context: bool
    has_synthesis: bool


class ChatReply(Output):
    user_message: StoredTurn
    assistant_message: AssistantTurn
    compacted: bool
    prepare: PrepareSummary
    recall_summary: RecallSummary
    recall: Recall | None = omitted_when_null("Only with `verbose`.")
