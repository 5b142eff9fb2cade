from datetime import date
from typing import ClassVar, Literal

from pydantic import Field

from app.kit.schemas import INT32_MAX, Output, Question
from app.memory.recall.schemas import Extra, SearchOptions
from app.memory.sources.citations import Citation

DEFAULT_TOKENS = 16_000

Breadth = Literal["best", "list", "overview"]


class AnswerRequest(SearchOptions):
    text_field: ClassVar[str] = "question"

    question: Question
    include: list[Extra] = Field(
        [], description="Only `notes` has an effect, where a project's notes are opt-in."
    )
    max_tokens: int | None = Field(
        None,
        ge=1,
        le=INT32_MAX,
        description=f"The most memory that one call shows the model. By default {DEFAULT_TOKENS}.",
    )
    thread_window: int = Field(
        0, ge=0, le=100, description="So many of that thread's latest messages are not searched."
    )


class SearchMade(Output):
    query: str
    entity: str | None = None
    since: date | None = Field(None, alias="from")
    until: date | None = Field(None, alias="to")
    breadth: Breadth = "best"


class TokensUsed(Output):
    input: int = 0
    output: int = 0
    total: int = 0


class Answer(Output):
    answer: str = Field(description="If memory does not know, it says so.")
    known: bool = Field(description="False if memory does not hold the answer.")
    citations: list[Citation] = Field(description="Each was checked. A known answer has some.")
    tokens: TokensUsed = Field(description="Over all calls, as the provider counted them.")
    calls: int = Field(description="To the language model.")
    searches: list[SearchMade] = Field(description="The first is for the question itself.")
    degraded: list[str] = Field(description="Stages of a search that failed and were done without.")
    warnings: list[str]
