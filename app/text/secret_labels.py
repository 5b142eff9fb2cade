"""Finds the value after a label such as "password", unless it is code, a placeholder or prose."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from app.text.splitting import matches

_PASSWORDS = (
    *("password", "passwd", "passphrase", "passcode", "pwd", "passwort", "kennwort", "wachtwoord"),
    *(
        "lösenord",
        "contraseña",
        "mot de passe",
        "senha",
        "пароль",
        "密码",
        "パスワード",
        "비밀번호",
    ),
)
_NUMBERS = ("pin code", "pin number", "pin", "cvv", "cvc", "security code")
_OTHERS = ("pass", "secret", "token", "key", "credentials", "credential", "auth")
_LABEL = re.compile("|".join(_PASSWORDS + _NUMBERS + _OTHERS))
# These also end other words: "bypass", "spin", "monkey".
_SHORT = ("pass", "pin", "key")
# "key" alone is as often a dictionary's or a cache's.
_KIND_OF_KEY = re.compile(
    r"(?:api|access|secret|private|signing|encryption|master|account|auth|app|client|licen[sc]e"
    r"|subscription)[ _.-]?$"
)
_LONGEST = 300
# The end of the name of a field that holds a secret, as in "db_password" but not "password_set_on".
_FIELD_NAME = re.compile(
    rf"(?:{'|'.join(_PASSWORDS)}|secret|token|credentials?|authorization|card number"
    rf"|\b(?:{'|'.join(_NUMBERS)}|(?:db|smtp|user|admin) pass|otp|(?:recovery|backup) codes?)"
    rf"|{_KIND_OF_KEY.pattern.removesuffix('$')}keys?|passwords|secrets)(?: hash| value| ?\d+)?$"
)
_BETWEEN_WORDS = re.compile(r"[\W_]+|(?<=[a-z])(?=[A-Z])")
_AFTER_LABEL = re.compile(
    # The rest of the label, as in `"PASSWORD_PROD"` or "password for the guest wifi".
    r"(?:[_-](?:base|value|prod|production|dev|test|\d\d?))?\\?[\"'`*_\]]{0,3}"
    r"(?: (?:for|to|of|on|at) [\w .@'’-]{1,40}?(?=[:=]| is\b| was\b)| \([^()\n]{1,40}\))?"
    r"(?:[ \t]{0,20}(?P<sign>:=|=>|[:：=|](?![=:])|>|value=)"
    r"|(?P<verb>(?:['’]s| is| was| ist| est| es| é| är|(?: changed| reset| set)? to)(?: now)?\b:?"
    r"|[是为は]:?)|(?= )|(?=\n+\S{1,100}(?:\n|$)))"
    r"(?:\*\*|__)?(?P<gap>\s{0,20})(?:\*\*|```\w{0,20}\n)?"
    rf"(?:\\?[\"'`“‘](?P<quoted>(?![\s,;:)}}+])[^\"'`“”‘’\n]{{1,{_LONGEST}}}?)\\?[\"'`”’]"
    rf"|[\"'`]?(?P<bare>[!#-&(-_a-{{}}~À-ž\u0400-\u04ff]{{1,{_LONGEST}}}))"
)
_REST_OF_WORD = re.compile(r"[^\s\"'`]*")
# Where a value ends within a sentence, markup or a connection string.
_END_OF_VALUE = re.compile(r"</|\*\*$|\\[nr]|[;&,][A-Za-z_]+=|[.,;:)}\]\\]+$")
_PLACEHOLDER = re.compile(
    r"\$(?:[{(]|[A-Za-z_]+(?:$|\[))|[<{\[(]|%[s(]|%\w+%|[*x.…•_-]+$|&\w+$|[~.]*/[a-z]+/|https?:"
    r"|(?i:your|enter|example|(?:my_?|new_?)?(?:pass(?:word)?|secret|token)$)"
)
_CODE = re.compile(
    r"[A-Za-z_][\w.]*(?:[(\[<]|::|->)|[A-Za-z_]+(?:\.[A-Za-z_]+)+$|(?:u?int|[ui])(?:16|32|64)$"
)
_NOT_A_WORD = re.compile(r"[\d@#$%^&+=~]|[^\W_][!*?]+[^\W_]")
# A few words that end their sentence or cell.
_PHRASE = re.compile(r"[^\W\d_]{3,40}(?:[ -][^\W\d_]{1,40}){0,5}(?=[.!*]{0,3}(?:\n|$)|[.,!] | \|)")
# What is said about a password, where its value could have stood.
_COMMENT = re.compile(
    r"\b(?:\w{2,}(?:ed|ly|ble|ing)|\w\w?|the|not|too|and|for|with|that|this|your|his|her|its|our"
    r"|their|very|still|also|always|never|just|only|now|what|how|same|different|wrong|right"
    r"|(?:in)?(?:correct|valid|secure|sensitive)(?! \w+ \w)|weak|strong|long|short|empty|blank|set"
    r"|reset|sent|safe|secret|private|optional|mandatory|necessary|important|unknown|hidden|lost"
    r"|forgotten|shown|stolen|gone|fine|good|bad|old|new|easy|hard|simple|complex|unique|here"
    r"|there|below|above|none|null|nil|true|false|yes|str|string|text|any|bytes|varchar|password)\b",
    re.IGNORECASE,
)
# The text of a form or an error, as in `"password": "Password is required"`.
_CAPTION = re.compile(r"pass ?word|required|invalid|must ", re.IGNORECASE)


class Labelled(NamedTuple):
    start: int
    value: str
    # What joins it to its label: a sign such as "=", a verb such as "is", or only white space.
    sign: str
    verb: str
    is_quoted: bool
    # As in `DB_PASSWORD=value`.
    is_variable: bool

    @property
    def span(self) -> tuple[int, int]:
        return self.start, self.start + len(self.value)

    @property
    def has_digit(self) -> bool:
        return any(map(str.isdigit, self.value))

    @property
    def is_strong(self) -> bool:
        is_mixed = self.has_digit and any(map(str.isalpha, self.value))
        return is_mixed and len(self.value) >= 10 and " " not in self.value


def names_a_secret(field_name: str) -> bool:
    return bool(_FIELD_NAME.search(_BETWEEN_WORDS.sub(" ", field_name[-100:]).strip().lower()))


def labelled_secrets(text: str, lower: str) -> Iterator[Labelled]:
    """`lower` is the text in lower case, with each character in the same place."""
    done = 0
    for label in matches(_LABEL, lower):
        after = label.start() >= done and _AFTER_LABEL.match(lower, label.end())
        if (
            after
            and (value := _value(text, label, after))
            and (found := _secret(text, label, value))
        ):
            if len(found.value) == _LONGEST and (rest := _REST_OF_WORD.match(text, found.start)):
                found = found._replace(value=rest[0])
            done = found.span[1]
            yield found


def _value(text: str, label: re.Match[str], after: re.Match[str]) -> Labelled | None:
    start, end = after.span("quoted" if after["quoted"] else "bare")
    if after["bare"] and (ending := _END_OF_VALUE.search(text, start, end)):
        end = ending.start()
    value, sign = text[start:end], after["sign"] or ""
    is_variable = text[label.start() : label.end()].isupper() and sign == "=" and not after["gap"]
    if len(value) < 3 or _PLACEHOLDER.match(value) or (after["bare"] and _CODE.match(value)):
        return None
    return Labelled(start, value, sign, after["verb"] or "", bool(after["quoted"]), is_variable)


def _secret(text: str, label: re.Match[str], found: Labelled) -> Labelled | None:
    word, at = label[0], label.start()
    is_key = word == "key" and _KIND_OF_KEY.search(label.string, max(0, at - 13), at)
    before = text[at - 1 : at]
    is_camel_case = before.islower() and text[at].isupper()
    if word in _SHORT and before.isalpha() and not (is_camel_case or is_key):
        return None
    if word in _PASSWORDS or (word == "pass" and found.sign == "="):
        return _password(text, found)
    if word in _NUMBERS:
        is_secret = found.value.isdigit() and found.sign not in (">", "|") and found.verb != " to"
    elif is_key or word == "secret":
        is_literal = (
            found.sign and (found.is_quoted or found.is_variable) and " " not in found.value
        )
        is_told = is_key and found.verb and found.has_digit
        is_secret = bool(found.is_strong or is_told or (is_literal and len(found.value) >= 6))
    elif word == "key":
        is_secret = found.is_variable and found.is_strong and len(found.value) >= 16
    else:
        is_secret = found.is_strong and bool(found.sign or (found.verb and word == "token"))
    return found if is_secret else None


def _password(text: str, found: Labelled) -> Labelled | None:
    if found.is_quoted:
        return found if found.has_digit or not _CAPTION.search(found.value) else None
    if found.is_variable or _NOT_A_WORD.search(found.value):
        return found if found.sign or found.verb or found.has_digit else None
    is_told = found.verb not in ("", " to") or found.sign in (":", "：", "|")
    phrase = is_told and text[found.start - 1] != "\n" and _PHRASE.match(text, found.start)
    return found._replace(value=phrase[0]) if phrase and not _COMMENT.search(phrase[0]) else None
