"""The closed sets of values that columns hold."""

from enum import IntEnum, StrEnum, auto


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


class ProfileRank(IntEnum):
    """How much a fact tells of who somebody is. The profile has those from `IDENTITY` up."""

    EVENT = 0
    STATE = 1
    IDENTITY = 2
    CONSTRAINT = 3
    REQUEST = 4
