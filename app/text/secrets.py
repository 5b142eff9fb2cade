"""Finds credentials and card numbers in text, and masks them."""

import re
from itertools import chain

from app.text.splitting import matches

MASK = "[masked]"

# Where a pattern has a group named `secret`, only that part is masked.
_SECRETS = {
    "a private key": (
        r"-----BEGIN (?:[A-Z]+ )*PRIVATE KEY(?:-----[\w+/=\s\\:,]*(?:-----END [A-Z ]+-----)?)?"
    ),
    "an API key": (
        r"\b(?:ms_(?:sess_)?[0-9a-f]{64}|sk-(?=[\w-]{0,200}\d)[\w-]{20,}"
        r"|[sr]k_(?:live|test)_\w{16,}|AIza[\w-]{35}|(?:AKIA|ASIA)[A-Z0-9]{16}|hf_[A-Za-z0-9]{30,})"
    ),
    "an access token": (
        r"\b(?:gh[pousr]_\w{30,}|github_pat_\w{30,}|glpat-[\w-]{20,}|xox[abprs]-[\w-]{10,}"
        r"|npm_\w{36}"
        r"|(?<!-)eyJ[\w-]{8,2000}\.eyJ[\w-]{8,4000}\.[\w-]{8,}"
        r"|Bearer (?=\S{0,200}\d)[\w.~+/-]{24,})"
    ),
    "a password in a URL": r"://[^\s:/@]{1,100}:(?![$<{*]|pass(?:word)?@)(?P<secret>[^\s:/@]{4,200})@",
    # A value with both letters and digits, so that "password: required" is not one.
    "a password or secret": (
        r"(?i:password|passwd|secret|api[_-]?key|access[_-]?key|token)"
        r"[\"'\\]{0,2} ?[:=] ?[\"'\\]{0,2}"
        r"(?=[\w+/!@#%-]{0,100}\d)(?=[\w+/!@#%-]{0,100}[A-Za-z])(?P<secret>[\w+/!@#%-]{10,})"
    ),
}
_COMPILED = {name: re.compile(pattern) for name, pattern in _SECRETS.items()}
# Too loose a sign to refuse a note for, though enough to mask what follows.
_TOLD = re.compile(
    r"(?i:\b(?:password|passcode|passphrase|pin(?: code| number)?|cvv|cvc|security code|api key"
    r"|secret key)"
    r"(?: for [\w .-]{1,30}?)?(?: is| was|['’]s| ?[:=])? )[\"'`]?(?=\S{0,60}\d)"
    r"(?P<secret>[^\s\"'`]{3,200}(?<![.,;]))"
)
_CARD = re.compile(
    r"(?<![\w.-])[2-6]\d{3}(?:[ -]?\d{4}){3}(?:\d{3})?(?![\w-])|"
    r"(?<![\w.-])3\d{3}[ -]?\d{6}[ -]?\d{4,5}(?![\w-])"
)
# A pattern cannot match without one of its signs, which are many times quicker to look for.
_SIGNS = {
    _COMPILED["a private key"]: ("private key",),
    _COMPILED["an API key"]: ("ms_", "sk-", "k_live_", "k_test_", "aiza", "akia", "asia", "hf_"),
    _COMPILED["an access token"]: (
        *("ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"),
        *("glpat-", "xox", "npm_", "eyj", "bearer "),
    ),
    _COMPILED["a password in a URL"]: ("@",),
    _COMPILED["a password or secret"]: ("passw", "secret", "key", "token"),
    _TOLD: ("pass", "pin", "cvv", "cvc", "security code", "key"),
}
_DIGITS = re.compile(r"\d\d\d\d")
# Looking through a longer text at one go would hold up other threads.
_SHORT = 50_000


def secret_in(text: str) -> str | None:
    """What kind of credential the text seems to hold, if any."""
    return next((name for name, pattern in _COMPILED.items() if pattern.search(text)), None)


def masked(text: str) -> str:
    lower = text.casefold() if len(text) < _SHORT else None
    for pattern in (*_COMPILED.values(), _TOLD):
        if lower is None or any(map(lower.__contains__, _SIGNS[pattern])):
            part: str | int = "secret" if "secret" in pattern.groupindex else 0
            text = _without(text, [found.span(part) for found in matches(pattern, text)])
    if lower is not None and not _DIGITS.search(text):
        return text
    return _without(text, [card.span() for card in matches(_CARD, text) if _passes_luhn(card[0])])


def _without(text: str, spans: list[tuple[int, int]]) -> str:
    cuts = [0, *chain.from_iterable(spans), len(text)]
    return MASK.join(text[start:end] for start, end in zip(cuts[::2], cuts[1::2], strict=True))


def _passes_luhn(number: str) -> bool:
    digits = [int(char) for char in reversed(number) if char.isdigit()]
    return (sum(digits[::2]) + sum(sum(divmod(2 * d, 10)) for d in digits[1::2])) % 10 == 0
