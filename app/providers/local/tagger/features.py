"""Turns words into the head's inputs. Training and tagging both come through here."""

import re
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from app.providers.local.model_files import model_folder
from app.providers.local.transformer import Transformer
from app.text.splitting import sentences

ENCODER = "Xenova/all-MiniLM-L6-v2"
# The last layer blurs each word into its sentence. The third still tells the words apart.
INNER_OUTPUT = "/encoder/layer.2/output/LayerNorm/Add_1_output_0"
STATE_SIZE = 2 * 384
HASH_BUCKETS = 4096
SHAPES = 7

_WORD = re.compile(r"\w+(?:[-.,:/&]\w+)*(?:[+#]+|-(?![\w-]))?|['’]\w{1,2}\b|\S")
_SENTENCE_WORDS = 60
_QUESTION_WORDS = 24
_WORD_CHARS = 30


@dataclass(frozen=True)
class Word:
    text: str
    start: int
    end: int
    opens_line: bool


def load_encoder(cache: Path, folder: Path | None = None) -> Transformer:
    return Transformer(
        folder or model_folder(ENCODER), cache, inner_output=INNER_OUTPUT, quantise_onnx=True
    )


def words_of(text: str) -> list[Word]:
    words, last = [], 0
    for match in _WORD.finditer(text):
        words.append(Word(match[0], match.start(), match.end(), "\n" in text[last : match.start()]))
        last = match.end()
    return words


def question_in(reply: str) -> list[Word]:
    """The question that a reply ends on, or has just before its end."""
    asked = [sentence for sentence in sentences(reply[-400:])[-2:] if "?" in sentence]
    return words_of(" ".join(asked))[-_QUESTION_WORDS:]


def word_states(encoder: Transformer | None, words: Sequence[Word]) -> NDArray[np.float32]:
    """Each sentence is encoded alone, which keeps its states from blurring into the others'."""
    if encoder is None or not words:
        return np.zeros((len(words), STATE_SIZE), np.float32)
    cuts = [0]
    for at, (before, word) in enumerate(pairwise(words), 1):
        ended = before.text in ".!?" and word.start > before.end
        if word.opens_line or ended or at - cuts[-1] == _SENTENCE_WORDS:
            cuts.append(at)
    texts = [word.text[:_WORD_CHARS].replace("’", "'") for word in words]
    return np.concatenate(
        [encoder.word_states(texts[a:b]) for a, b in pairwise([*cuts, len(words)])]
    )


def word_hashes(words: Sequence[Word]) -> NDArray[np.int64]:
    """Of each word and of its ending. They let the head work, less well, without the encoder."""
    plain = [re.sub(r"\d+", "0", word.text.lower().replace("’", "'")) for word in words]
    hashes = [
        zlib.crc32(form.encode(errors="replace")) for w in plain for form in (w, f"-{w[-3:]}")
    ]
    return np.array(hashes, np.int64).reshape(-1, 2) % HASH_BUCKETS


def word_shapes(words: Sequence[Word], *, asked: bool) -> NDArray[np.float32]:
    """The encoder sees neither case nor line breaks. `asked` marks the words of the question."""
    rows = [
        (
            word.text[0].isupper(),
            word.text.isupper(),
            word.text[0].isdigit(),
            not word.text[0].isalnum(),
            word.opens_line,
            at == 0,
            asked,
        )
        for at, word in enumerate(words)
    ]
    return np.array(rows, np.float32).reshape(-1, SHAPES)
