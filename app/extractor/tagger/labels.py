"""What the tagger says of each word. The order of each enum is that of its outputs."""

from enum import StrEnum, auto


class Act(StrEnum):
    """What a clause does."""

    NOTHING = auto()
    FACT = auto()
    # What advice must respect: an allergy, a diet, an access need, a firm avoidance.
    CONSTRAINT = auto()
    # A standing request on how to be answered, and taking one back.
    REQUEST = auto()
    WITHDRAW = auto()
    PLAN = auto()
    EVENT = auto()
    END = auto()
    # Not the writer's own sincere words: pasted, quoted or make-believe.
    OTHER = auto()


class Topic(StrEnum):
    NAME = auto()
    AGE = auto()
    BIRTHDAY = auto()
    HOME = auto()
    ORIGIN = auto()
    EMPLOYER = auto()
    JOB = auto()
    STUDY = auto()
    LANGUAGE = auto()
    PERSON = auto()
    PARTNER = auto()
    PET = auto()
    VEHICLE = auto()
    TOOL = auto()
    OWNS = auto()
    HOBBY = auto()
    ROUTINE = auto()
    LIKE = auto()
    DISLIKE = auto()
    ALLERGY = auto()
    DIET = auto()
    HEALTH = auto()
    MEDICATION = auto()
    ACCESS = auto()
    MISC = auto()
    # True for days or months only: a pregnancy, a cast, a stay abroad.
    PASSING = auto()


class Mark(StrEnum):
    """A word's part in its clause."""

    NONE = auto()
    VALUE = auto()
    # A value that is over, replaced or wrong.
    OLD = auto()
    # The other person, or the pet, that the clause is about.
    WHO = auto()


# How many scores a word has for its act, for opening a clause, for its topic and for its mark.
OUTPUTS = (len(Act), 2, len(Topic), len(Mark))
