"""Reads from a query's wording how much of memory it calls for."""

import re
from enum import Enum, auto

from app.memory.recall.ranking.questions import SEVERAL
from app.text.phrases import any_phrase
from app.text.pleasantries import is_small_talk
from app.text.splitting import sentences
from app.text.terms import STOP_WORDS
from app.text.translated_times import languages_of


class Need(Enum):
    # "thanks!"
    NOTHING = auto()
    # "Write a function that…". Only a close match is of use.
    TASK = auto()
    # Only a caller knows these two. A step in the middle of a coding session takes a closer match
    # still. For its first task, what the assistant reported of earlier work counts too.
    CLOSE_MATCH = auto()
    BACKGROUND = auto()
    # "Which city do I live in?", or a few words to search for.
    ANSWER = auto()
    # "Which books have I read?" Each item is wanted, and little of each.
    ITEMS = auto()
    # "How did my project go?" Each topic is wanted, in the order in which they came up.
    TOPICS = auto()


# A longer turn that says "I" is mostly a task with its background: "I have a table of…".
_QUESTION_CHARS = 200
_KEYWORDS = 6
# Not "how do I…" or "I need…", which open any task.
_OF_THE_USER = any_phrase(r"""
    my, mine, myself, ours?, s?he, him, his, her, (?:close to|from|at) home,
    (?<!how )(?:do|am|are|should|will|can) (?:i|we), (?:what|where|who|which|when)\b.* (?:i|im|we),
    (?:near|for|about|with|w) (?:me|us),
""")
# "When is the thesis due?" takes the thesis for known.
_OF_THE_KNOWN = re.compile(r"\W*(?:wh(?:o|en|ere|ich|at)\S*|how old)\b(?:\W+\w+){1,8}\W*$", re.I)
_OF_THE_PAST = any_phrase(r"""
    (?:did|had|have|was|were) (?:i|we|you|u), remind me, (?:do you|u) (?:remember|recall),
    (?:i|we|you|u) (?:\w+ )?(?:said|told|mentioned|asked|discussed|talked|decided|brought up),
    (?:i|we|you|u) (?:\w+ )?(?:suggested|recommended|reported|gave), last time,
    as (?:before|usual), the same way, (?:the|our) usual, how i like,
    (?:our|my|previous|past) (?:conversation|chat|discussion)s?,
""")
_OF_PAST_WORK = any_phrase(r"""
    (?:why|how|what|who|which|where)\b[^.?]*\b(?:we|us|reason|ended up|earlier|before), remember,
    didn['’]?t (?:i|we|you), (?:last|previous|earlier) (?:session|week|month), yesterday,
""")
_TOPICS = any_phrase(r"""
    summar\w+, recap, overview, timeline, chronolog\w+, catch me up, in order\b(?! to| for),
    (?:in what|in which|the) (?:order|sequence)(?= (?:in|of|that|did|have|i|we)\b),
    how (?:has|have|did) [^?.]{3,80}\b(?:go|gone|progress\w*|evolved?|developed|changed),
    what (?:have|did) we (?:talk|discuss|cover|work)\w*,
""")
_LENGTH_OF_TIME = re.compile(r"\bhow many (?:more )?(?:day|week|month|year|minute)s\b", re.I)
_FRAMING = any_phrase(r"""
    (?:can|could|would) you, please, give me, walk me through, catch me up, tell me, list,
    summar\w+, recap, overview, timeline, chronolog\w+,
    (?:in )?(?:the |what |which )?(?:order|sequence)(?: in which)?,
    (?:did )?i (?:br(?:ought|ing) up|mention(?:ed)?), (?:different|various|key) \w+,
    (?:through(?:out)?|across|over|in|of) (?:all )?(?:our|my|the) (?:conversation|chat|session)s?,
    over time, so far, an? (?:clear|brief|short|quick|complete|comprehensive|full|detailed),
    (?:has |have )?(?:progress|evolv|develop|chang)ed, how,
""")
# "Summarise this:" brings its own text.
_BRINGS_TEXT = re.compile(r"[:\n]\s*\S.{60}|\b(?:the following|below)\b", re.DOTALL)
_QUESTION = re.compile(r"\b(?:[A-Z]|wh(?:at|y|o|en|ere|ich)\b|how\b).*")
_POINTS_AT_TEXT = any_phrase("this, that, these, those, it, they, them, above, here")


def need_of(query: str, *, is_pointed: bool) -> Need:
    """`is_pointed`: it names one of the speakers, or asks about a time or about the user."""
    if not is_pointed and is_small_talk(query):
        return Need.NOTHING
    is_short, brings_text = len(query) <= _QUESTION_CHARS, bool(_BRINGS_TEXT.search(query))
    is_personal = (
        is_pointed
        or (_OF_THE_PAST.search(query) and not brings_text)
        or (len(query) <= 2 * _QUESTION_CHARS and _asks_of_their_own(query))
        or (
            is_short
            and not brings_text
            and (_OF_THE_USER.search(query) or _OF_THE_KNOWN.match(query))
        )
    )
    if (
        _TOPICS.search(query)
        and not brings_text
        and (is_personal or len(query.split()) <= _KEYWORDS + 2)
    ):
        return Need.TOPICS
    if is_personal:
        is_list = SEVERAL.search(_LENGTH_OF_TIME.sub("", query))
        return Need.ITEMS if is_list else Need.ANSWER
    return Need.ANSWER if is_short and _is_not_a_sentence_in_english(query) else Need.TASK


def closing_question(query: str) -> str | None:
    """Of a long turn, such as a pasted page and then a question, if that can stand alone."""
    if len(query) <= 2 * _QUESTION_CHARS or not query.endswith("?"):
        return None
    last = sentences(query[-_QUESTION_CHARS:])[-1]
    question = _QUESTION.search(last)
    return None if not question or _POINTS_AT_TEXT.search(question[0]) else question[0]


def asks_of_the_past(query: str) -> bool:
    """Of work together, in which "we" and "you" have a past."""
    return bool(_OF_THE_PAST.search(query) or _OF_PAST_WORK.search(query))


def asks_for_order(query: str) -> bool:
    return bool(re.search(r"\b(?:order|sequence|timeline|chronolog\w+)\b", query, re.IGNORECASE))


def asks_what_the_user_did(query: str) -> bool:
    return bool(re.search(r"\b(?:when|how many|how long|(?:did|have|had|was) i)\b", query, re.I))


def without_framing(query: str) -> str:
    """What an overview is to be of: "Summarise how my thesis went" is about "my thesis"."""
    asked = next(filter(_TOPICS.search, sentences(query)), query)
    return " ".join(_FRAMING.sub(" ", asked).split()).strip(" ,.?!") or query


def _asks_of_their_own(query: str) -> bool:
    """One long question, and no story or code before it."""
    return query.endswith("?") and len(sentences(query)) == 1 and " my " in query


def _is_not_a_sentence_in_english(query: str) -> bool:
    """Keywords, or another language. Neither can be told from a task, so they count as asking."""
    words = query.lower().split()
    has_grammar = any(word in STOP_WORDS for word in words)
    return bool(languages_of(query)) or (not has_grammar and len(words) <= _KEYWORDS)
