"""Why a proposal was not kept, in the form in which an episode lists it."""

from dataclasses import dataclass
from typing import Literal

from app.extractor.protocols import Proposal
from app.memory.facts import names
from app.memory.sources.derived import fact_text

Reason = Literal[
    "incomplete",
    "quoteNotInSource",
    "notOwnWords",
    "notAsserted",
    "subjectNotInSource",
    "objectNotInSource",
    "aboutSomeoneElse",
    "predicateInAnotherScript",
    "endingNotConfirmed",
]


class Rejected(Exception):
    def __init__(self, reason: Reason, detail: str | None = None) -> None:
        self.reason, self.detail = reason, detail


@dataclass(frozen=True)
class Rejection:
    statement: str
    quote: str
    reason: Reason
    # The name or number that the conversation lacks.
    detail: str | None = None

    @classmethod
    def of(cls, proposal: Proposal, why: Rejected) -> "Rejection":
        statement = (proposal.statement or fact_text(proposal))[: names.MAX_STATEMENT]
        detail = why.detail and why.detail[: names.MAX_NAME]
        return cls(statement, proposal.quote[: names.MAX_QUOTE], why.reason, detail)
