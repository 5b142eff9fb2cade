"""The wordings that are plain enough to become triples. Anything else is quoted."""

import re
from collections.abc import Collection
from dataclasses import dataclass

from app.extractor.protocols import ProposalKind
from app.extractor.tagger.labels import Topic
from app.text.lexicon import OCCUPATIONS, RELATIONS
from app.text.predicates import ALIAS

ROLE = "|".join(sorted(RELATIONS, key=len, reverse=True))

_BE = "(?:am|is|are)"
_HAVE = "(?:have|has)"
_HAVE_GOT = f"{_HAVE}(?: got)?"
_DO_NOT = "(?:do|does) not"
_TASTES = (Topic.LIKE, Topic.DISLIKE, Topic.HOBBY)
_WORK = (Topic.EMPLOYER, Topic.JOB)
_BELONGINGS = (Topic.VEHICLE, Topic.OWNS, Topic.PET)
_IRREGULAR = "went|ran|won|met|bought|saw|wrote|built|broke|took|gave|made|began|flew|swam|rode|had"


@dataclass(frozen=True)
class Frame:
    # What stands between the subject and the value. Contractions are written out.
    verb: str
    predicate: str
    # The tagger must give the clause one of these topics. None allows any.
    topics: Collection[Topic] | None = None
    value_type: str | None = None
    kind: ProposalKind = "state"
    # What the value must look like.
    value: str = ".+"
    # It only goes on from another statement: "I work at Acme as a dispatcher".
    continues: bool = False

    def match(self, words: str) -> re.Match[str] | None:
        return re.fullmatch(f"(?:{self.verb}) (?P<value>{self.value})", words, re.IGNORECASE)


FRAMES = (
    Frame(
        f"(?:lives?|resides?) in|{_BE} (?:living|based) in|{_HAVE} (?:lived|been living) in",
        "lives in",
        [Topic.HOME],
        "PLACE",
    ),
    Frame(
        rf"(?:{_HAVE} )?(?:moved|relocated)(?: back| from [\w ]+)? to",
        "lives in",
        [Topic.HOME],
        "PLACE",
        "change",
    ),
    Frame(f"{_BE}(?: originally)? from|comes? from", "is from", None, "PLACE"),
    Frame("was born in", "was born in", [Topic.ORIGIN], "PLACE"),
    Frame(
        f"(?:works?|{_BE} working|{_HAVE} (?:worked|been working)) (?:at|for)",
        "works at",
        _WORK,
        "ORG",
        value="(?!an? |home|my ).+",
    ),
    Frame(
        f"(?:{_HAVE} )?started (?:work|working|a(?: new)? job) (?:at|for)",
        "works at",
        _WORK,
        "ORG",
        "change",
        "(?!an? |home|my ).+",
    ),
    Frame("at", "works at", _WORK, "ORG", value="(?-i:[A-Z]).+", continues=True),
    Frame("as", "works as", _WORK, value="an? .+", continues=True),
    Frame("works? as", "works as", _WORK, value="an? .+"),
    Frame(f"{_BE}(?: severely| very)? allergic to", "is allergic to"),
    Frame(f"{_BE} not allergic to", "is allergic to", kind="end"),
    Frame(f"go(?:es)? by|{_BE} also (?:called|known as)", ALIAS, None, "PERSON"),
    Frame(_BE, "is", [Topic.JOB], value="an? .+"),
    Frame(_BE, "is", value=rf"an? (?:\w+ )?(?:{'|'.join(sorted(OCCUPATIONS))})"),
    Frame(f"{_BE} married to", "is married to", [Topic.PARTNER], "PERSON"),
    Frame(_BE, "is", [Topic.AGE], value=r"\d{1,3}(?: years old)?"),
    Frame(_BE, "is", [Topic.DIET, Topic.HEALTH], value=r"(?:an? )?[a-z-]+"),
    Frame("(?:likes?|loves?|enjoys?|adores?)", "likes", _TASTES),
    Frame(f"hates?|dislikes?|cannot stand|{_DO_NOT} (?:like|enjoy)", "dislikes", _TASTES),
    Frame(f"takes?|{_BE} (?:taking|on)", "takes", [Topic.MEDICATION]),
    Frame(
        f"(?:{_HAVE} )?stopped taking|{_BE} off|came off", "takes", [Topic.MEDICATION], kind="end"
    ),
    Frame("drives?", "drives", [Topic.VEHICLE]),
    Frame("plays?", "plays", _TASTES),
    Frame("speaks?", "speaks", [Topic.LANGUAGE]),
    Frame("uses?", "uses", [Topic.TOOL], "PRODUCT"),
    Frame("keeps?", "keeps", [Topic.HOBBY, Topic.PET]),
    Frame("drinks?", "drinks"),
    Frame(f"{_DO_NOT} drink", "does not drink"),
    Frame(f"(?:{_DO_NOT}|cannot) eat", "does not eat"),
    Frame(
        f"{_HAVE_GOT}|owns?", "has", (*_BELONGINGS, Topic.PERSON, Topic.HEALTH), value=r".*[a-z].*"
    ),
    Frame(f"(?:{_HAVE} )?sold", "drives", [Topic.VEHICLE], kind="end"),
    Frame(f"(?:{_HAVE} )?(?:quit|left|resigned from)", "works at", _WORK, kind="end"),
)

# "My … is …": the noun, and the predicate if that is not the noun itself.
POSSESSED = re.compile(
    r"my (?P<noun>favou?rite \w+(?: \w+)?|(?:phone|mobile) number|email(?: address)?|blood type"
    r"|birthday|time ?zone|name|home) is(?: in(?<=home is in))? (?P<value>.+)",
    re.IGNORECASE,
)
NOUN_FRAMES = {"name": Frame("", "is named"), "home": FRAMES[0]}

# Something that happened, in its own words. It is taken only beside a date that must be past.
EVENT = re.compile(
    rf"(?P<verb>(?:\w{{2,}}ed|{_IRREGULAR})(?: (?:to|from|at))?) (?P<value>.+)", re.IGNORECASE
)
