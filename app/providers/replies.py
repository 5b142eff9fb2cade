"""Checks on what a remote provider sent back, shared by all of them."""

from collections.abc import Sequence

import numpy as np

from app.providers.protocols import Completion, ProviderError, Vector
from app.text.cleaning import clean_text, clip, one_line

# How long to wait after a 429 that names no delay.
_DEFAULT_RETRY_SECONDS = 20.0
_MAX_RETRY_SECONDS = 3600.0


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
    text = clean_text(text).strip()
    failure = None
    if stopped:
        failure = ProviderError(stopped[0], f"the model stopped with {stopped[1]}")
    elif not text:
        failure = ProviderError("empty_reply", "the model returned no text")
    return Completion(text, input_tokens, output_tokens, failure)


def http_error(service: str, status: int, message: str, delay: str | None) -> ProviderError:
    """`delay` is the wait that the provider asked for, in seconds."""
    detail = f"{service} answered {status}: {clip(one_line(clean_text(message)), 300)}"
    if status != 429:
        code = "provider_auth" if status in (401, 403) else "provider_error"
        # 402 is an account out of credit, and 408 a timeout.
        return ProviderError(code, detail, outage=status >= 500 or status in (402, 408))
    try:
        seconds = min(_MAX_RETRY_SECONDS, max(0.0, float(delay or "")))
    except ValueError:
        seconds = _DEFAULT_RETRY_SECONDS
    return ProviderError("rate_limited", detail, outage=True, retry_after=seconds)
