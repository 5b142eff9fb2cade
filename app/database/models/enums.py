"""The closed sets of values that columns hold. They are stored as text."""

from enum import StrEnum, auto


class JobStatus(StrEnum):
    PENDING = auto()
    RUNNING = auto()
    COMPLETED = auto()
    FAILED = auto()


class EpisodeProgress(StrEnum):
    PENDING = auto()
    PROCESSING = auto()
    COMPLETED = auto()
    FAILED = auto()


class ArchivedBy(StrEnum):
    SUCCESSOR = auto()
    USER = auto()


class ClaimKind(StrEnum):
    STATE = auto()
    EVENT = auto()
    # Closes a state, and makes no fact itself.
    END = auto()


class Withdrawal(StrEnum):
    # It was true, but is not to be recalled.
    DELETED = auto()
    # It was never true.
    CORRECTED = auto()


class OperatorRole(StrEnum):
    ADMIN = auto()
    # Reaches only the projects that they have a membership of.
    LIMITED = auto()


class MembershipRole(StrEnum):
    MEMBER = auto()
    VIEWER = auto()
