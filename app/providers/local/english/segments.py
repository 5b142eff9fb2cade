"""Cuts chat into short stretches and spells them as the parser's training text did.

A small parser loses its way in run-on, lower-case chat. On a short, tidy stretch it rarely does.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from app.providers.local.english import lexicon
from app.text.lexicon import PEOPLE, RELATIONS
from app.text.splitting import sentences
from app.text.terms import STOP_WORDS, word_set

_MAX_CHARS = 400
_MAX_SENTENCE_CHARS = 1500
_SUBJECT = r"(?:i|im|ive|we|my|our|he|she|hes|shes|his|her|they|it|its|you|that|this|there)\b"
_ASK = r"(?:what|whats|how|why|where|which|any|can|could|should|would|is|does|please|pls)\b"
_BREAK = re.compile(
    r"\s*(?:[;:()]+(?!\d)|[—–]| - |\.{2,})\s*"
    r"|,?\s+(?:but|because|cause|cuz|though|although|whereas)\s+"
    r"|,\s+so\s+|\s+so\s+(?!much|many|far|long|good|bad|happy|glad|excited|\w+\W*$)"
    r"|,?\s+(?:and|since|as|plus)\s+(?=(?:i|im|ive|we|he|she|they|it|its)\b[ '’]\w)"
    r"|,?\s+and\s+(?=(?:(?:the|my|our|his|her)(?: [\w-]+){1,2}"
    r"|(?-i:[A-Z])\w+) (?:is|are|was|has|keeps|goes|lives|works|loves)\b)"
    r"|(?:,|,?\s+and)\s+(?=not\b)|,?\s+(?=rather than\b|instead of\b)"
    r"|,\s+(?=which\b|who\b|especially\b|due\b|never\b|always\b)"
    rf"|,\s+(?:and\s+)?(?={_SUBJECT}|{_ASK})"
    r"|\s+(?=(?:what|how|can you|can u|could you|any tips)\b(?! (?:i|we|it|you|to)\b))",
    re.IGNORECASE,
)
# "My wife" in "My wife and I live ...", and "My son, Luis" in "My son, Luis, is ...".
_SUBJECT_ALONE = re.compile(r"(?:my|our)(?: \w+)? ([\w-]+)(?:,? (?:\w+\. )?\w+)?,?", re.IGNORECASE)
# "'s" for "is", which the parser takes for a possessive, with or without its apostrophe.
_IS = re.compile(
    r"(?<=\w)'s(?= (?:my|an?|been) )|(?<=\bname)'?s(?= \w)"
    r"|(?:(?<=\bdad)|(?<=\bm[ou]m)|(?<=\bson)|(?<=sister)|(?<=brother))s(?= an? )"
)
_OPENERS = re.compile(
    r"(?:(?:hi|hey|hello|oh|ok|okay|well|so|and|also|btw|fyi|yeah|yes|yep|nope|ugh|lol|omg|wow"
    r"|um|anyway|actually|honestly|tbh|sorry|thanks|no(?=,)|for context|by the way|just so you know"
    r"|(?:please )?(?:remember|note|keep in mind)(?: that)?)\b[\s,!]*)*",
    re.IGNORECASE,
)
_CLOSERS = re.compile(
    r"(?:[\s,]+(?:lol|haha|btw|tbh|fyi|lmao|rn|though|tho|too|as well|by the way)|[^\w%+#'\"-]|"
    r"(?<!\b[ABO])(?<!\bAB)-)*+$",
    re.IGNORECASE,
)
_WORD = re.compile(r"[\w'’-]+|.", re.DOTALL)
_RESPELLINGS = {
    **{
        word + "nt": word + "n't" for word in word_set("do does did is are was were have has ca wo")
    },
    "i": "I",
    "im": "I'm",
    "ive": "I've",
    "i'm": "I'm",
    "i've": "I've",
    "i'd": "I'd",
    "i'll": "I'll",
    "hes": "he's",
    "shes": "she's",
    "weve": "we've",
    "theyre": "they're",
    "bday": "birthday",
    "gf": "girlfriend",
    "bf": "boyfriend",
    "gonna": "going to",
    "fav": "favourite",
    "fave": "favourite",
    "yrs": "years",
    "luv": "love",
    "cannot": "can't",
}
# In "my partner sol is a nurse", the word before the verb can only be a name.
_NAMED_PERSON = re.compile(
    rf"((?:\b(?:[Mm]y|[Oo]ur) (?:\w+ )?|^)(?:{'|'.join(PEOPLE - {'baby', 'family'})}) )"
    r"([a-z]+)(?<!s)"
    r"(?= (?:is|was|has|just|lives|works|loves|likes|hates|turns|got|used|wo?n't)\b)"
)


@dataclass(frozen=True)
class Segment:
    # The tidied text, and the stretch of the message that it stands for.
    text: str
    start: int
    end: int


def segments(text: str, is_common: Callable[[str], bool]) -> Iterator[Segment]:
    """`is_common` says whether a lower-case word is in the dictionary."""
    at = 0
    for sentence in sentences(text):
        if len(sentence) > _MAX_SENTENCE_CHARS:  # a log line or a table, and no sentence
            continue
        at = text.index(sentence, at)
        start = 0
        for cut in [*_BREAK.finditer(sentence), None]:
            end = cut.start() if cut else len(sentence)
            opener = _OPENERS.match(sentence, start, end)
            first = opener.end() if opener else start
            if (
                cut
                and ("and" in cut[0] or cut[0] == ", ")
                and _is_only_a_subject(sentence[first:end])
            ):
                continue
            if 0 < end - first <= _MAX_CHARS:
                stretch = _CLOSERS.sub("", sentence[first:end], count=1)
                if stretch:
                    tidy = _tidy(stretch, is_common)
                    yield Segment(tidy, at + first, at + first + len(stretch))
            start = cut.end() if cut else end
        at += len(sentence)


def _tidy(stretch: str, is_common: Callable[[str], bool]) -> str:
    shouting = stretch.isupper() and len(stretch) > 12
    words = _WORD.findall((stretch.lower() if shouting else stretch).replace("’", "'"))
    uncased = shouting or not any(
        word[0].isupper() and word[:2] not in ("I", "I'") for word in words
    )
    tidy = []
    for word in words:
        word = _RESPELLINGS.get(word.lower(), word)
        unknown = word.isalpha() and word not in STOP_WORDS and not is_common(word)
        is_name = uncased and word.islower() and unknown and word not in RELATIONS
        tidy.append(word.capitalize() if is_name else word)
    text = _NAMED_PERSON.sub(lambda found: found[1] + _as_name(found[2]), "".join(tidy))
    text = _IS.sub(lambda found: " has" if text.startswith(" been", found.end()) else " is", text)
    text = re.sub(r"^[Mm]e and (my \w+) ", r"\1 and I ", text)
    text = re.sub(r"^which is why ", "", text)
    return text[0].upper() + text[1:]


def _is_only_a_subject(stretch: str) -> bool:
    words = stretch.lower().replace(",", "").split()
    has_verb = any(
        word in STOP_WORDS or word.endswith("ed") for word in words[1:] if word != "other"
    )
    return (
        bool(_SUBJECT_ALONE.fullmatch(stretch))
        and not has_verb
        and not RELATIONS.isdisjoint(words[-2:] + words[1:2])
    )


def _as_name(word: str) -> str:
    not_a_name = word in STOP_WORDS or word in RELATIONS or word in lexicon.NOT_NAMES
    return word if not_a_name or word.endswith(("ly", "ed", "ing")) else word.capitalize()
