"""Checks on what a remote provider sent back, shared by all of them."""

import re
from collections.abc import Sequence

import numpy as np

from app.providers.protocols import Completion, Prompt, ProviderError, Vector
from app.text.cleaning import clean_text
from app.text.tokens import count_tokens

# Tokenizers split at least this finely: into words, short numbers, marks and pairs of ideographs.
_PIECE = re.compile(r"[\u3040-\u9fff\uac00-\ud7af]{1,2}|[^\W\d]+|\d{1,3}|[^\w\s]+")
# Open models reason before they answer. A chat template may have written the opening tag for them,
# and a reply that was cut off has no closing one.
_REASONING = re.compile(
    r"\A\s*<(think|thinking|thought)>.*?(?:</\1>|\Z)|\A(?![{\[])(?:(?!<think>).)*?</think>\s*\n",
    re.DOTALL,
)
# No server's context is smaller. A count below it has left out what was cached, or is made up.
_SMALLEST_CONTEXT = 2000


def unit_vectors(rows: Sequence[Sequence[float]], *, count: int, dimensions: int | None) -> Vector:
    """Normalise the vectors, after making sure that each text got its own."""
    if len(rows) != count:
        raise ProviderError("bad_embeddings", f"sent {count} texts and got {len(rows)} vectors")
    sizes = {len(row) for row in rows}
    if sizes != {dimensions or len(rows[0])}:
        raise ProviderError("bad_embeddings", f"got {sorted(sizes)} dimensions, not {dimensions}")
    vectors = np.asarray(rows, dtype=np.float32)
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    if not np.all(np.isfinite(lengths) & (lengths > 0)):
        raise ProviderError("bad_embeddings", "got a vector that is zero or not finite")
    return np.asarray(vectors / lengths, dtype=np.float32)


def completion(
    text: str, input_tokens: int, output_tokens: int, *, stopped: tuple[str, str] | None
) -> Completion:
    """`stopped` is our code and the provider's reason, if it did not finish normally."""
    text = _REASONING.sub("", clean_text(text)).strip()
    failure = None
    if stopped:
        failure = ProviderError(stopped[0], f"the model stopped with {stopped[1]}")
    elif not text:
        failure = ProviderError("empty_reply", "the model returned no text")
    return Completion(text, input_tokens, output_tokens, failure)


def was_cut(prompt: Prompt, tokens_read: int, *, by_ollama: bool) -> bool:
    """Ollama drops the start of a prompt that overflows, which shows only in its count."""
    if tokens_read < _SMALLEST_CONTEXT:
        return False
    texts = [prompt.system, *(text for _, text in prompt.turns)]
    fewest = sum(len(_PIECE.findall(text)) for text in texts)
    # It keeps a whole context or half of one, give or take a few tokens.
    is_round = (tokens_read + 1) % 1024 <= 6
    if is_round and by_ollama:  # a slight overflow is within the error of `fewest`
        return tokens_read < sum(map(count_tokens, texts))
    return tokens_read < fewest * (1 if is_round else 0.6)
