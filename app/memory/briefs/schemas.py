from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

from app.kit.schemas import Input, Output, Question, Timestamp
from app.memory.sources.citations import Basis, Citation


class WrittenAnswer(BaseModel):
    """As it is stored."""

    answer: str
    known: bool
    citations: list[Citation]
    basis: Basis
    written_at: datetime


class BriefPut(Input):
    question: Question


class BriefRead(Output):
    name: str
    question: str
    source: Literal["dataset", "project"] = Field(description="Whose question it is.")
    status: Literal["pending", "ready", "withheld", "failed"] = Field(
        description="Only one that is `ready` has an answer."
    )
    answer: str | None = None
    known: bool | None = Field(None, description="False if memory does not hold the answer.")
    citations: list[Citation] = []
    refreshed_at: Timestamp | None = Field(None, description="When the answer was written.")
    error: str | None = Field(None, description="The error code of the last refresh, if it failed.")


class BriefReply(Output):
    brief: BriefRead


class BriefSaved(BriefReply):
    created: bool
    warnings: list[str]


class BriefList(Output):
    briefs: list[BriefRead] = Field(description="In the order of their names.")


class BriefDeleted(Output):
    name: str
    deleted: Literal[True] = True
