"""Finds what a user has asked us not to remember."""

import re

from app.text.retractions import FORGETS

_TAGGED = re.compile(r"<private>.*?(?:</private>|\Z)", re.IGNORECASE | re.DOTALL)
# As a request, at the start of a clause. "I don't remember this error" is none.
_OFF_THE_RECORD = re.compile(
    r"(?:^|[.!?,;:(—–]|\b(?:please|pls|but|and|so|ok|okay|btw))[ \t]*(?:"
    r"(?:(?:this is|this stays|keep (?:this|it)|strictly|just) ){0,2}off[- ]the[- ]record"
    r"(?=[ \t]*(?:[.!,;:)—–-]|$|(?:i|im|my|but|please)\b))"
    r"|(?:(?:do not|don['’]?t|never) (?:remember|memori[sz]e|save|store|record|log) "
    r"(?:any of )?(?:what i(?:['’]m about to| just)? (?:say|said|tell you|told you)"
    r"|(?:this|that|the following)(?: (?:in|to) (?:your )?memory| about me"
    r"|(?=[ \t]*(?:[.!,;:—–-]|$|(?:but|please|i|im|my)\b))))"
    r"|keep (?:this|that) out of (?:your )?(?:memory|notes)"
    r"|(?:this is )?not (?:to be (?:stored|saved|remembered|recorded)|for your (?:notes|memory))"
    r"|(?:then )?forget (?:that )?i (?:said|told you|mentioned) (?:it|this))\b)",
    re.IGNORECASE | re.MULTILINE,
)
# Any request has one of these, and looking for them is far quicker.
_SIGNS = (
    "record",
    "rememb",
    "memor",
    "t save",
    "t store",
    "t keep",
    "t log",
    "not ",
    "notes",
    "forget",
)
# A request opens or closes its message. In the midst of a long one, it is somebody else's words.
_REACH = 300


def without_private(text: str) -> str:
    """Nothing, if it is off the record: there is no telling how much of it that covers."""
    edges = text if len(text) <= 2 * _REACH else f"{text[:_REACH]} … {text[-_REACH:]}"
    lowered = edges.lower()
    asked = any(sign in lowered for sign in _SIGNS) and _OFF_THE_RECORD.search(edges)
    # A bare "don't remember that" has nothing to hide, and takes back the turn before it.
    if asked and not FORGETS.fullmatch(edges):
        return ""
    return _TAGGED.sub("\n", text) if "<" in text else text
