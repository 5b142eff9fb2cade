"""Finds credentials and card numbers in text, and masks them.

A secret is known by a vendor's prefix, by a label in front of it, or by looking random. Every
pattern is bounded or consumes what it reads, so the time is linear in the text.
"""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, chain
from typing import NamedTuple

from app.text.secret_labels import labelled_secrets
from app.text.splitting import matches

MASK = "[masked]"

Span = tuple[int, int]


class _Found(NamedTuple):
    span: Span
    # None if the sign is enough to mask it, but too loose to refuse a note for.
    kind: str | None = None


class _Shape(NamedTuple):
    kind: str | None
    # Where it has a group, only that part is masked.
    pattern: re.Pattern[str]
    # It cannot match without one of these, which are many times quicker to look for.
    signs: tuple[str, ...]


def _shape(kind: str | None, pattern: str, *signs: str) -> _Shape:
    return _Shape(kind, re.compile(pattern), signs)


_SHAPES = (
    _shape(
        "a private key",
        r"-----BEGIN [A-Z0-9 ]{0,40}PRIVATE KEY(?: BLOCK)?(?:-----(?:"
        r"(?>(?:[^-]|-(?!----)){0,20000})-----END [A-Z0-9 ]{1,60}-----"
        r"|(?>(?:(?:\s|\\[nr]){0,40}[\w+/=]{16,}+)*)))?",
        "private key",
    ),
    _shape(
        "an API key",
        r"\b(?:ms_(?:sess_)?[0-9a-f]{64}|sk-(?=[\w-]{0,200}\d)[\w-]{20,}"
        r"|[sr]k_(?:live|test|prod)_\w{16,}|AIza[\w-]{35,}|AQ\.[\w-]{30,}|(?:AKIA|ASIA)[A-Z0-9]{16}"
        r"|hf_[A-Za-z0-9]{30,})",
        *("ms_", "sk-", "k_live_", "k_test_", "k_prod_", "aiza", "aq.", "akia", "asia", "hf_"),
    ),
    _shape(
        "an access token",
        r"\b(?:gh[pousr]_\w{30,}|github_pat_\w{30,}|gl(?:pat|dt|rt)-[\w-]{20,}|npm_\w{36}"
        r"|xox[abeoprs]-[\w-]{10,}|(?<!-)eyJ[\w-]{8,2000}\.eyJ[\w-]{8,4000}\.[\w-]{8,}"
        r"|Bearer (?=\S{0,200}\d)[\w.~+/-]{24,})",
        *("ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_", "glpat-", "gldt-", "glrt-"),
        *("npm_", "xox", "eyj", "bearer "),
    ),
    _shape(
        "a password in a URL",
        r"://[^\s:/@]{0,100}:(?![$<{*\[]|\d+[?#]|pass(?:word)?@)([^\s/\"'<>]{3,200})@",
        "@",
    ),
    _shape(
        None,
        r"(?i:authorization[\"']?\]? ?[:=,] ?[\"'`]?(?:basic|bearer|token|api-?key) )"
        r"(?!(?i:your|auth|token|base64)|[A-Z_]+\b|[a-z]+\b)([\w.~+/-]{8,}=*)",
        "authorization",
    ),
    _shape(
        None,
        r"curl\b[^\n]{0,300}? (?:-u|--user)[ =][\"']?[^\s:]{0,100}:"
        r"(?![$<{*\[]|pass(?:word)?\b)([^\s\"']{3,200})",
        "curl",
    ),
)

_LONG_WORD = re.compile(r"(?<![A-Za-z0-9_+/.~-])[A-Za-z0-9_+/.~-]{32,}+=*")
_RUN_OF_ONE_KIND = re.compile(r"[A-Z]?[a-z]+|[A-Z]+|\d+")
_LONG_RUN = re.compile(r"[A-Za-z0-9]{32,}")
# A number or hash by itself, and the name of a file.
_PLAIN = re.compile(r"(?:0x)?[\da-fA-F]+|.*\.[a-z]{2,4}")
_LINK = re.compile(r"//|[\w.-]+\.[a-z]{2,}/|[~.]*/[a-z]+/")
# These say that a random word is no secret: words just before it, and prefixes of its own.
_CALLED_AN_ID = re.compile(
    r"(?<![a-z])(?:u?u?ids?|order|invoice|ticket|ref|reference|number|transaction|commit|hash"
    r"|digest|checksum|md5|sha\d*|address|wallet|public key|ssh-\w+|base64)(?: is| was)?\W{0,5}$"
)
_PREFIX_OF_AN_ID = re.compile(
    r"(?:id|ord|order|inv|user|cus|txn|req|resp|msg|call|run|job|trace|file|sha\d+)[_-]"
)
_CARD = re.compile(
    r"[2-6](?<![\w.-].)\d{3}(?:[ -]?\d{4}){3}(?:\d{3})?(?![\w-])|"
    r"3(?<![\w.-].)\d{3}[ -]?\d{6}[ -]?\d{4,5}(?![\w-])"
)
_FENCE = re.compile(r"\A```.*\n|\n```+\Z")
# A passage that ends in a word this long was probably cut inside it.
_CUT_WORD = re.compile(r"\A\S+\Z|\s\S{100,}+\Z")
# Looking through a longer text at one go would hold up other threads.
_SHORT = 50_000


def secret_in(text: str) -> str | None:
    """What kind of credential the text seems to hold, if any."""
    return next((found.kind for found in _find(text) if found.kind), None)


def masked(text: str) -> str:
    return with_masks(text, secret_spans(text))


def secret_spans(text: str) -> list[Span]:
    """In order, and with none that overlap."""
    spans: list[Span] = []
    for start, end in sorted(found.span for found in _find(text)):
        if spans and start <= spans[-1][1]:
            spans[-1] = spans[-1][0], max(end, spans[-1][1])
        else:
            spans.append((start, end))
    return spans


def with_masks(text: str, spans: Iterable[Sequence[int]]) -> str:
    """The spans may be those of a longer text, of which this is the start."""
    cuts = [0, *chain.from_iterable(span for span in spans if span[0] < len(text)), len(text)]
    return MASK.join(text[start:end] for start, end in zip(cuts[::2], cuts[1::2], strict=True))


def spans_in_passages(passages: Sequence[tuple[Sequence[str], str]]) -> list[list[Span]]:
    """Where secrets lie in each of a document's passages, given as (headings, text).

    They are read as one text, since a key may run over several, or follow its label in another.
    """
    parts, fences = [], []
    before: Sequence[str] = ()
    for headings, text in passages:
        fence = _FENCE.match(text)
        fences.append(fence.end() if fence else 0)
        parts.append("\n" + "".join(headings[-1:]) + "\n" if headings != before else "")
        parts.append(body := _FENCE.sub("", text))
        parts.append("" if len(body) > 100 and _CUT_WORD.search(body) else "\n")
        before = headings
    edges = [0, *accumulate(map(len, parts))]
    starts, ends = edges[1::3], edges[2::3]
    found: list[list[Span]] = [[] for _ in passages]
    for start, end in secret_spans("".join(parts)):
        for at in range(bisect_right(ends, start), bisect_right(starts, end - 1)):
            shift = fences[at] - starts[at]
            found[at].append((max(start, starts[at]) + shift, min(end, ends[at]) + shift))
    return found


def _find(text: str) -> Iterator[_Found]:
    # No other letter changes its length, so a place in one is the same place in the other.
    lower = text.replace("İ", "i").lower()
    for kind, pattern, signs in _SHAPES:
        if len(text) > _SHORT or any(map(lower.__contains__, signs)):
            yield from (_Found(each.span(pattern.groups), kind) for each in matches(pattern, text))
    for each in labelled_secrets(text, lower):
        yield _Found(each.span, "a password or secret" if each.sign and each.is_strong else None)
    for word in matches(_LONG_WORD, text):
        start, value = word.start(), word[0].rstrip(".")
        if _is_random(value[:400]) and not _CALLED_AN_ID.search(lower, max(0, start - 24), start):
            yield _Found((start, start + len(value)))
    yield from (_Found(card.span()) for card in matches(_CARD, text) if _passes_luhn(card[0]))


def _is_random(word: str) -> bool:
    """A key of mixed case, or a long run of one case with a prefix. A bare hash is neither."""
    if _PLAIN.fullmatch(word) or _PREFIX_OF_AN_ID.match(word):
        return False
    if _LINK.match(word) and "hook" not in word.lower():
        return False
    if "/" not in word and (run := _LONG_RUN.search(word)) and _changes_often(run[0], 0.27):
        return True
    letters = "".join(filter(str.isalnum, word))
    rarer_case = min(sum(map(str.isupper, letters)), sum(map(str.islower, letters)))
    return len(letters) >= 32 and rarer_case >= len(letters) / 6 and _changes_often(word, 0.36)


def _changes_often(word: str, share: float) -> bool:
    """Between letters, capitals and digits. Random text does at every second character."""
    return len(_RUN_OF_ONE_KIND.findall(word)) >= share * len(word)


def _passes_luhn(number: str) -> bool:
    digits = [int(char) for char in reversed(number) if char.isdigit()]
    return (sum(digits[::2]) + sum(sum(divmod(2 * d, 10)) for d in digits[1::2])) % 10 == 0
