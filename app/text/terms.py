"""Turns text into the terms that word search stores and looks up."""

import re
import threading
import unicodedata
import zlib
from collections.abc import Iterator
from functools import lru_cache

import Stemmer

from app.text.splitting import slices

_MAX_TERM_LENGTH = 64
# Normalising takes time by the square of a run of accents, and a regex holds the interpreter.
_SLICE = 2000

# Thai, Lao, kana, Han and Hangul: scripts where spaces do not mark off words.
UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff"
# Indic vowel signs are not "word characters" to Python, so their blocks are added by hand.
_WORD = re.compile(f"([{UNSPACED}]+)|((?:[^\\W{UNSPACED}]|[\u0900-\u0963\u0966-\u0dff])+)")
# Text with none of these scripts is cut by a simpler pattern, which is quicker.
_NEEDS_CARE = re.compile(f"[{UNSPACED}\u0900-\u0dff]")
_PLAIN_WORD = re.compile(r"\w+")
_LETTER = re.compile(f"[^\\W{UNSPACED}]")
# Latin and Greek accents, Hebrew and Arabic vowel marks, and the Arabic stretching stroke.
_ACCENTS = re.compile("[\u0300-\u036f\u0591-\u05bd\u05c1\u05c2\u064b-\u065f\u0670\u0640]")
# Letters that Arabic, Persian and Urdu keyboards type differently.
_SAME_LETTER = str.maketrans("کیىةۃٱ", "كييهها")
# The sign is part of the name in C#, C++ and the blood type A-.
_SIGNED = re.compile(r"(?<![\w#+-])(?:[a-z](?:#|\+\+)|(?:ab|[a-fo])[+-])(?![\w#+-])")
# So is the star in A* and B*-tree. It may also end an emphasis, so the letter stays a term too.
_STARRED = re.compile(r"(?<![\w*])[a-z]\*(?![\w*])")
# `fold` takes a hamza off its alef. Writers also differ on its other seats: مسؤول or مسئول.
_HAMZA = re.compile("[\u0621-\u0626]")
_HAMZA_SEAT = re.compile("[يىی]?ء|[ؤئ]")
_VOWEL_MARKS = re.compile("[\u064b-\u0652\u0670\u0640]")
# "And", "to", "in" and "like" are joined to the next word. Before a hamza they are plain to see.
_JOINED_TO_HAMZA = re.compile(r"(?:[وف][بلك]?|[بلك])([أإآ]\w{3,})")
_CLITIC = re.compile(r"(?:n['’]t|['’](?:s|m|d|re|ve|ll))\b")


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


STOP_WORDS = word_set("""
    a about after again all also am an and any are as at be because been before being both but by
    ca can could did do does doing during each for from had has have having he her here hers him
    his how i if in into is it its just me more most my myself no nor not of off on once only or
    other our ours out over she should so some such than that the their theirs them then there
    these they this those through to too under until up us very was we were what when where which
    while who whom whose why will with wo would you your yours
""")

_stemmers = threading.local()


@lru_cache(maxsize=50_000)
def stem(word: str) -> str:
    if not hasattr(_stemmers, "english"):
        _stemmers.english = Stemmer.Stemmer("english")
    return str(_stemmers.english.stemWord(word))


def fold(text: str) -> str:
    """Remove differences of case, accent and character width."""
    if text.isascii():
        return text.lower()
    return "".join(map(_folded, slices(text, _SLICE)))


def _folded(text: str) -> str:
    bare = _ACCENTS.sub("", unicodedata.normalize("NFKD", text.casefold()))
    return unicodedata.normalize("NFC", bare.translate(_SAME_LETTER))


def terms(text: str, *, query: bool = False) -> list[str]:
    """Stems without stop words; unspaced scripts give character pairs.

    Stored text also gives its single characters, so that a one-character query finds it.
    """
    found = []
    for part in slices(text, _SLICE):
        folded = fold(part)
        found += _terms(folded, query)
        if "*" in folded:
            found += _STARRED.findall(folded)
        if not part.isascii() and _HAMZA.search(part):
            found += _other_spellings(part)
    return found


def _other_spellings(arabic: str) -> Iterator[str]:
    for word in _PLAIN_WORD.findall(_VOWEL_MARKS.sub("", arabic)):
        if (unseated := fold(_HAMZA_SEAT.sub("ء", word))) != fold(word):
            yield unseated[:_MAX_TERM_LENGTH]
        if joined := _JOINED_TO_HAMZA.fullmatch(word):
            yield fold(joined[1])[:_MAX_TERM_LENGTH]


def _terms(folded: str, query: bool) -> list[str]:
    found: list[str] = _SIGNED.findall(folded)
    rest = _CLITIC.sub("", _SIGNED.sub(" ", folded) if found else folded)
    if "_" not in rest and not _NEEDS_CARE.search(rest):
        words = _PLAIN_WORD.findall(rest)
        return found + [stem(word[:_MAX_TERM_LENGTH]) for word in words if word not in STOP_WORDS]
    for run, word in _WORD.findall(rest):
        if run:
            found += [run[i : i + 2] for i in range(len(run) - 1)]
            if len(run) == 1 or not query:
                found += run
            continue
        parts = [word, *word.split("_")] if "_" in word else [word]
        found += [stem(p[:_MAX_TERM_LENGTH]) for p in parts if p and p not in STOP_WORDS]
    return found


def term_hashes(text: str, *, query: bool = False) -> list[int]:
    """The terms as they are stored: signed 32-bit numbers."""
    return list(map(hash_of, terms(text, query=query)))


def hash_of(term: str) -> int:
    return zlib.crc32(term.encode()) - 2**31


def mentions(text: str, name: str) -> bool:
    """Whether the name stands in the text as whole words, in any case."""
    return stands_in(fold(text), fold(name))


def stands_in(text: str, name: str) -> bool:
    """`mentions`, for what is folded already."""
    at = text.find(name)
    while at >= 0:
        if not ((at and _LETTER.match(text, at - 1)) or _LETTER.match(text, at + len(name))):
            return True
        at = text.find(name, at + 1)
    return False
