"""Turns words into the tagger's inputs. Training and tagging both come through here."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from tokenizers import Tokenizer

from app.text.splitting import question_in

MODEL_FOLDER = Path(__file__).with_name("model")

_WORD = re.compile(r"\w+(?:[-.,:/&]\w+)*(?:[+#]+|-(?![\w-]))?|['’]\w{1,2}\b|\S")
_WORD_CHARS = 30
_TOKENS_PER_WORD = 5
_WINDOW_TOKENS = 192
_REPLY_TOKENS = 22
_OPENING_TOKENS = 16
# Ids in BERT's vocabulary. The one for a line break is otherwise unused.
_LINE_BREAK, _UNKNOWN, _START, _SEPARATOR = 2, 100, 101, 102


class TokenType(IntEnum):
    """The vocabulary has no capitals, so a token's type says how its word was written."""

    LOWER = 0
    CAPITALISED = 1
    UPPER = 2
    REPLY = 3
    EARLIER = 4


class Word(NamedTuple):
    text: str
    start: int
    end: int
    opens_line: bool


class Preceding(NamedTuple):
    """What the thread had just before a turn."""

    # The writer's own last turn, which may have opened a game or said what is now corrected.
    own_turn: str = ""
    # The other side's reply to it.
    reply: str = ""


@dataclass
class Window:
    """One run of the model."""

    ids: list[int]
    types: list[int]
    # Where each word's first token is. A word's scores are read there.
    firsts: list[int]


def words_of(text: str) -> list[Word]:
    words, last = [], 0
    for match in _WORD.finditer(text):
        words.append(Word(match[0], match.start(), match.end(), "\n" in text[last : match.start()]))
        last = match.end()
    return words


class Windowing:
    def __init__(self, tokenizer: Path) -> None:
        self._tokenizer = Tokenizer.from_file(tokenizer).compile()
        self._tokens = lru_cache(maxsize=20_000)(self._tokenise)

    def windows(self, words: Sequence[Word], preceding: Preceding) -> Iterator[Window]:
        """They cover the words in order. Each later one begins with the turn's opening, which
        tends to say what the rest is."""
        reply = question_in(preceding.reply) or preceding.reply[-200:]
        window = self._opened(words_of(preceding.own_turn[:200]), words_of(reply))
        for word in words:
            if len(window.ids) >= _WINDOW_TOKENS:
                yield window
                window = self._opened(words[:_OPENING_TOKENS], [])
            breaks = [_LINE_BREAK] * word.opens_line
            window.firsts.append(len(window.ids) + len(breaks))
            tokens = [*breaks, *self._tokens(word.text[:_WORD_CHARS])]
            window.ids += tokens
            window.types += [_type_of(word.text)] * len(tokens)
        if words:
            yield window

    def _opened(self, earlier: Sequence[Word], reply: Sequence[Word]) -> Window:
        first, second = (
            [token for word in words for token in self._tokens(word.text[:_WORD_CHARS])]
            for words in (earlier, reply)
        )
        first, second = [_START, *first[:_OPENING_TOKENS]], [*second[-_REPLY_TOKENS:], _SEPARATOR]
        types: list[int] = [TokenType.EARLIER] * len(first)
        return Window(first + second, types + [TokenType.REPLY] * len(second), [])

    def _tokenise(self, word: str) -> Sequence[int]:
        ids = self._tokenizer.encode(word.replace("’", "'"), padding=None).ids
        # A word that the tokenizer drops, such as a control character, still needs a place.
        return list(ids[1:-1][:_TOKENS_PER_WORD]) or [_UNKNOWN]


def _type_of(word: str) -> TokenType:
    if not word[0].isupper():
        return TokenType.LOWER
    return TokenType.UPPER if len(word) > 1 and word.isupper() else TokenType.CAPITALISED
