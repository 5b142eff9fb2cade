"""What is kept of a WordPiece model's token states, for matching token by token."""

import json
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from app.providers.protocols import QueryTokens, Vector
from app.text.terms import STOP_WORDS, word_set

_GOES_ON = "##"
_CLITICS = word_set("s t m d re ve ll")


class Vocabulary:
    def __init__(self, folder: Path) -> None:
        ids = json.loads((folder / "tokenizer.json").read_bytes())["model"]["vocab"]
        self._pieces: list[str] = sorted(ids, key=ids.__getitem__)
        self._has_content = np.array([_has_content(piece) for piece in self._pieces])

    def stored(self, states: Vector, ids: NDArray[np.int64]) -> bytes:
        """The sign of each dimension, for the tokens with content, which are two in five."""
        return np.packbits(states[self._has_content[ids]] > 0).tobytes()

    def of_query(self, states: Vector, ids: NDArray[np.int64]) -> QueryTokens:
        words: list[list[str]] = []
        for piece in (self._pieces[each] for each in ids[1:-1]):
            word = words[-1] if words and piece.startswith(_GOES_ON) else []
            word.append(piece.removeprefix(_GOES_ON))
            words.append(word)
        inner = states[1:-1]
        spelled = ["".join(word) for word in words]
        return QueryTokens(
            inner / np.linalg.norm(inner, axis=1, keepdims=True),
            ["" if word in _CLITICS or word == "[UNK]" else word for word in spelled],
        )


def _has_content(piece: str) -> bool:
    is_word = any(map(str.isalnum, piece)) and not piece.startswith("[")
    return is_word and piece not in STOP_WORDS and piece not in _CLITICS
