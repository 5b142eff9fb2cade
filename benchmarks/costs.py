"""Starts the server for a benchmark of memory, with the models that the usual settings choose."""

import math
import os
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from app.config.settings import VARIABLES, Settings, build_settings
from app.config.variables import Variables, read_variables
from app.providers.prices import price
from app.text.tokens import count_tokens
from benchmarks.server import Memshelf, memshelf

Thread = Sequence[Mapping[str, Any]]

# Beside a window's own text: the instructions and known facts, and a second call for some.
_WINDOW_INPUT_TOKENS = 2500
_WINDOW_OUTPUT_TOKENS = 600
# Facts, summaries and queries are embedded too.
_EMBEDDED_PER_TOKEN = 1.5


class Tokens(NamedTuple):
    input: int = 0
    output: int = 0


def _usual_variables() -> Variables:
    """Those that `memshelf serve` would have in this folder."""
    return read_variables(Path.cwd(), os.environ, "service")


def usual_settings() -> Settings:
    own = _usual_variables()
    return build_settings(own.environment, own.file)


def estimate(settings: Settings, threads: Iterable[Thread], asking: Tokens) -> str:
    """`asking` is what the benchmark's questions take of the language model."""
    texts = ["\n".join(str(message["content"]) for message in thread) for thread in threads]
    windows = sum(math.ceil(len(text) / settings.window_chars) for text in texts)
    said = sum(map(count_tokens, texts))
    reading = Tokens(said + windows * _WINDOW_INPUT_TOKENS, windows * _WINDOW_OUTPUT_TOKENS)
    llm, embedder = settings.provider(settings.llm), settings.provider(settings.embedder)
    lines = []
    if llm != "local":
        model = settings.gemini_model if llm == "gemini" else settings.llm_model
        used = Tokens(reading.input + asking.input, reading.output + asking.output)
        lines.append(_priced(settings, "llm", llm, model or "", used))
    if embedder not in ("local", "none"):
        model = settings.gemini_embed_model if embedder == "gemini" else settings.embed_model
        used = Tokens(round(said * _EMBEDDED_PER_TOKEN))
        lines.append(_priced(settings, "embed", embedder, model or "", used))
    return "\n".join(lines)


def _priced(settings: Settings, kind: str, service: str, model: str, used: Tokens) -> str:
    cost = "unknown, as its price is not set"
    if rates := price(settings, kind, service, model):
        cost = f"${(used.input * rates[0] + used.output * rates[1]) / 1e6:.2f}"
    return f"Estimated cost of {model}: {cost} ({used.input:,} tokens in, {used.output:,} out)"


@contextmanager
def priced_server(threads: Iterable[Thread], asking: Tokens | None = None) -> Iterator[Memshelf]:
    """Prints the cost of reading those threads first. In a terminal, a paid run waits for Enter."""
    settings = usual_settings()
    cost = estimate(settings, threads, asking or Tokens())
    print(cost or "Estimated cost: nothing, as the models are local", flush=True)
    if cost and sys.stdin.isatty():
        input("Press Enter to go on, or Ctrl+C to stop. ")
    # The server gets the variables of `.env` from here, so that it never opens the user's store.
    own = _usual_variables()
    given = {name: own.environment.get(name, value) for name, value in own.file.items()}
    given |= dict.fromkeys((*VARIABLES["database_url"], *VARIABLES["host"]), "")
    given.pop("MEMSHELF_DATA_DIR", None)
    given |= {
        "MEMSHELF_ENV_FILE": "none",
        "MEMSHELF_LLM": settings.provider(settings.llm),
        "MEMSHELF_EMBEDDER": settings.provider(settings.embedder),
    }
    with TemporaryDirectory() as scratch, memshelf(Path(scratch), **given) as server:
        yield server
