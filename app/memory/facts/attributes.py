"""What a predicate and its object mean for reconciliation.

An attribute holds many values unless it is known here to hold one, so the mistake that an
unknown wording can cause is a fact too many, never a true fact retired.
"""

import hashlib
import re
from dataclasses import dataclass
from functools import lru_cache

from app.database.models.enums import ProfileRank
from app.text.dates import NUMBER_WORDS
from app.text.doses import DOSE, medicine_in
from app.text.lexicon import OCCUPATIONS
from app.text.predicates import CONSTRAINT, REQUEST, SAID
from app.text.terms import fold, stem, word_set

# Attribute: its wordings.
_ONE_VALUE = {
    "home": "lives in|living in|resides in|based in|home in|home|moved to|relocated to|lives",
    "address": "lives at|home address|address",
    "employer": "works at|works for|working at|working for|employed by|employed at|employer",
    "occupation": "works as|working as|employed as|job|occupation|profession|job title",
    "origin": "from|comes from",
    "birth": "was born in|was born on|born in|born on",
    "name": "name|named|called|full name",
    "age": "age|aged",
    "spouse": "wife|husband|spouse|married to",
    "partner": "partner|girlfriend|boyfriend|fiance|fiancee|dating|engaged to",
    "car": "drives|driving",
    "school": "studies at|studying at",
    "weight": "weighs|weight",
    "manager": "manager|boss|reports to",
}
_MANY_VALUES = {
    "taste": "likes|loves|enjoys|adores|fan of|big fan of|huge fan of|into|fond of|keen on",
    "allergy": "allergic to|allergy to|allergy|allergies",
    "has": "owns|got",
    "learning": "learns|learning|studies|studying",
    "alias": "also called|also known as|known as|goes by|nickname",
    "take": "takes|taking",
    "standing request": REQUEST,
    "said": SAID,
    "constraint": CONSTRAINT,
    "play": "plays|playing",
    "speak": "speaks|speak",
    "use": "uses|using",
    "eat": "eats|eating",
    "drink": "drinks|drinking",
    "visited": "visited|been to|travelled to|traveled to",
}
_DISLIKES = "dislikes|hates|detests|loathes|despises"
# "My ... is" has one value if it starts or ends with one of these.
_SOLE = word_set("favourite current preferred main primary")
_SOLE_NOUNS = word_set("""
    name number address email birthday anniversary age timezone zone size type height weight
    salary budget rent id code pin major hometown username handle phone pronoun dose extension
    postcode surname nationality deadline
""")
_NOUNS = word_set("home employer job occupation profession title manager boss plan status tier")
_VERB = re.compile(r"\w*[^\Wsu]s|\w{2,}(?<!preferr)ed|got|lost|set|took|made")
_EXCLUSIVE = {
    "diet": word_set("vegan vegetarian pescatarian pescetarian omnivore"),
    "marital": word_set("single married divorced engaged widowed"),
    "hand": word_set("left-handed right-handed"),
}

_FILLER = word_set("a an the is are am be has have my their his her currently now really can")
_DETERMINERS = word_set("a an the my our his her their some any to")
_NEGATION = re.compile(
    r"(?:(?:does|do|is|are|can) not|doesnt|dont|isnt|arent|cannot|cant|never|not)\b ?"
)
_ENDING = re.compile(r"(?:(?:is|are) )?no longer ")
_VALUE_WORD = re.compile(r"(?:(?<!\w)-)?\w+(?:[.,]\d+)*(?:[+#]+|-(?!\w))?")
_AGE = re.compile(r"(\d{1,3})(?: years? old)?")
_ANSWER_LANGUAGE = re.compile(
    r"^(?!.*\b(?:never|not|dont|don't|when|if)\b).*\b(?:answer|reply|respond|speak|talk"
    r"|write)\w*(?: to| with| me| only| always| back)* in "
    r"(?:english|french|german|spanish|italian|portuguese|dutch|polish|russian|arabic|hindi|chinese|japanese|korean|turkish|swedish)\b"
)
_SPELLINGS = {"favorite": "favourite", "fave": "favourite", "fav": "favourite", "color": "colour"}


@dataclass(frozen=True)
class Meaning:
    attribute: str
    # The object's words, without what makes no difference: case, accents, articles, plurals.
    value: tuple[str, ...]
    # Values in the same group exclude each other.
    group: str | None
    negative: bool
    ends: bool
    # The value up to its first comma: "Porto, Portugal" restates "Porto".
    town: tuple[str, ...]

    @property
    def known(self) -> bool:
        """Whether the rules settle this attribute, leaving a judge nothing to decide."""
        return self.group is not None or self.attribute in _MANY_VALUES

    @property
    def slot(self) -> str:
        return _digest(self.attribute)

    @property
    def key(self) -> str:
        return _digest(f"{self.negative} {' '.join(self.value)}")

    @property
    def uncounted(self) -> tuple[str, ...]:
        return tuple(word for word in self.value if not word.isdigit())

    def names(self, other: "Meaning") -> bool:
        """Whether an ending means this value: "my Volvo" is the red one; milk is not oat milk."""
        if not self.value or other.group or self.attribute in ("has", "take", "use"):
            return set(self.value) <= set(other.value)
        return self.value in (other.value, other.uncounted)

    @property
    def profile_rank(self) -> ProfileRank:
        if self.attribute == "standing request":
            return ProfileRank.REQUEST
        avoids = self.negative and self.attribute in ("eat", "drink")
        dose = (self.group or "").startswith("dose")
        if avoids or dose or self.group == "diet" or self.attribute in ("allergy", "constraint"):
            return ProfileRank.CONSTRAINT
        return (
            ProfileRank.IDENTITY if self.group or self.attribute == "alias" else ProfileRank.STATE
        )


def _digest(text: str) -> str:
    # Claims point at each other's values by digest, so none keeps words of an erased message.
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def _wording(predicate: str) -> str:
    words = [_SPELLINGS.get(word, word) for word in predicate.split()]
    kept = [word for word in words if word not in _FILLER]
    if len(kept) > 1 and kept[-1] in ("named", "called") and kept[0] != "also":
        kept.pop()
    if not kept:
        return "has" if {"has", "have"} & set(words) else "is"
    return " ".join(map(_without_s, kept))


def _without_s(word: str) -> str:
    """The singular of a noun, or the plain form of a verb."""
    word = re.sub(r"(?<=\w\w)ies$", "y", word)
    return re.sub(r"(?<=ss|sh|ch|go|do|to)es$|(?<=\w[^s])s$", "", word)


_ATTRIBUTES = {
    _wording(wording): attribute
    for attribute, wordings in (_ONE_VALUE | _MANY_VALUES).items()
    for wording in wordings.split("|")
}
_DISLIKING = {_wording(wording) for wording in _DISLIKES.split("|")}


def is_noun(predicate: str) -> bool:
    """Whether it is "favourite colour" or "birthday is", and does not begin with a verb."""
    words = [_SPELLINGS.get(word, word) for word in predicate.split()]
    if not words or words[0] in _FILLER or _VERB.fullmatch(words[0]):
        return False
    return words[-1] in ("is", "are", *_SOLE_NOUNS, *_NOUNS) or words[0] in _SOLE


def value_words(text: str) -> tuple[str, ...]:
    words = _VALUE_WORD.findall(fold(text).replace("'", "").replace("’", ""))
    kept = [word for word in words if word not in _DETERMINERS] or words or [text]
    return tuple(map(_base_form, kept))


def _base_form(word: str) -> str:
    if word in NUMBER_WORDS:
        return str(NUMBER_WORDS[word])
    # Stemming every word would make names alike: Andy and Andie.
    if word.isalpha() and word.endswith("ing"):
        return stem(word)
    return _without_s(word) if word.isalpha() and len(word) > 3 else word


@lru_cache(maxsize=20_000)
def meaning(predicate: str, value_text: str) -> Meaning:
    predicate = predicate.replace("_", " ").replace("'", "")
    predicate, ends = _ENDING.subn("", predicate, count=1)
    negation = _NEGATION.match(predicate)
    wording = _wording(predicate[negation.end() :] if negation else predicate)
    negative = bool(negation)
    if wording in _DISLIKING:
        wording, negative = "like", not negative
    elif wording == "stand" and negative:
        wording = "like"
    attribute = _ATTRIBUTES.get(wording, wording)
    text = fold(value_text).strip(" .")
    if attribute in ("is", "age") and (age := _AGE.fullmatch(text)):
        attribute, text = "age", age[1]
    elif attribute == "is" and text.rpartition(" ")[2] in OCCUPATIONS:
        attribute = "occupation"
    elif attribute == "has" and text.startswith("no "):
        text, negative = text[3:], True
    value = value_words(text) if text else ()
    group = None if negative else _group(attribute, predicate, text, value)
    return Meaning(
        attribute, value, group, negative, bool(ends), value_words(text.partition(",")[0])
    )


def _group(attribute: str, predicate: str, text: str, value: tuple[str, ...]) -> str | None:
    if attribute == "home" and re.match(r"an? |my |our |student |shared ", text):
        return "dwelling"  # "a small flat" does not replace "Porto"
    if attribute == "birth":
        dated = "birthday" if re.search(r"\d", text) else "birthplace"
        return "birth year" if re.search(r"\d{4}", text) else dated
    if attribute in _ONE_VALUE:
        return attribute
    if attribute == "take":
        return f"dose of {medicine_in(text)}" if DOSE.search(text) and medicine_in(text) else None
    if attribute == "standing request":
        return "language" if _ANSWER_LANGUAGE.search(text) else None
    if attribute == "is":
        last = text.rpartition(" ")[2]
        return next((name for name, values in _EXCLUSIVE.items() if last in values), None)
    if attribute == "has":
        return f"number of {value[1]}" if len(value) == 2 and value[0].isdigit() else None
    words, said = attribute.split(), predicate.split()
    is_noun = said[-1:] == ["is"] or said[:1] == ["has"] or len(words) == 1
    sole = words[0] in _SOLE or (is_noun and words[-1] in _SOLE_NOUNS)
    return attribute if sole and "are" not in said else None
