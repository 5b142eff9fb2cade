"""Gives each model the largest work that a job would, on made-up text, and judges the result."""

import time
from collections.abc import AsyncIterator
from dataclasses import replace
from itertools import cycle, islice

import numpy as np

from app.config.settings import Settings
from app.extractor.prompted import prompts
from app.extractor.prompted.analyst import PromptedAnalyst
from app.extractor.protocols import Analyst, Background, Digest, KnownFact, Said, Turn
from app.kit import clock
from app.kit.errors import MemshelfError
from app.operations.checks import Check, warn_if
from app.providers.protocols import (
    Completion,
    Embedder,
    LanguageModel,
    Prompt,
    PromptTooLong,
    ProviderError,
)
from app.runtime.providers import Providers, open_providers
from app.tenancy.projects.settings import EpisodicSettings
from app.text.tokens import count_tokens

# A window opens with the first and ends with the second, so a part that was not read is missed.
_PLANTED = {"Tromsø": "I live in Tromsø.", "walnuts": "I am allergic to walnuts."}
_FILLER = (
    "Which of the two trains gets in first, and is the later one any cheaper? "
    "The earlier one arrives at 9:40, and both cost the same until the end of the month. "
    "Could the spreadsheet add up each column without a formula in every cell? "
    "Yes, a pivot table does that, and it keeps up as rows are added. "
)
_KNOWN_FACTS = 40

_EMBEDDED_TEXTS = 8
# What a window's reply needs, beside its prompt.
_REPLY_TOKENS = 2048
_SLOW_SHARE = 0.5


async def try_models(settings: Settings) -> AsyncIterator[Check]:
    async with open_providers(settings) as providers:
        if providers.embedder:
            yield await _try_embedder(providers.embedder)
        else:
            yield Check("ok", "Embedder", "none, so search is by words")
        if providers.language_model:
            yield await _Trial(settings, providers.language_model).run()
        else:
            yield await _try_extractor(providers, providers.local_analyst)


def _text(length: int) -> str:
    return "".join(islice(cycle(_FILLER), length))


async def _try_embedder(embedder: Embedder) -> Check:
    """With passages of full length, and few enough to leave a minute's quota to the jobs."""
    first = _PLANTED["walnuts"]
    texts = [first, *[_text(embedder.passage_chars)] * (_EMBEDDED_TEXTS - 1)]
    try:
        vectors = (await embedder.embed(texts, query=False)).vectors
        [query] = (await embedder.embed([first], query=True)).vectors
    except MemshelfError as error:
        names = "GEMINI_EMBED_MODEL" if embedder.service == "gemini" else "MEMSHELF_EMBED_*"
        return Check("fail", "Embedder", f"{embedder.model}: {error}. Check {names} and the key.")
    lost = int(np.argmax(vectors @ query)) != 0
    advice = "A text was not nearest to itself, so search by meaning will not work."
    return warn_if(
        "Embedder", f"{embedder.model}, {len(query)} dimensions", advice if lost else None
    )


async def _try_extractor(providers: Providers, analyst: Analyst) -> Check:
    turns = [
        Turn(n, "user", None, text, clock.now()) for n, text in enumerate(_PLANTED.values(), 1)
    ]
    background = Background([], await providers.reader.read([], turns), [])
    digest = await analyst.digest(turns, previous=None, background=background)
    advice = "It missed a plain fact. Install Memshelf again, as its tagger may be damaged."
    return warn_if("Language model", "none (local extractor)", advice if _missed(digest) else None)


def _missed(digest: Digest) -> list[str]:
    found = " ".join(proposal.object for proposal in digest.proposals).lower()
    return [said for value, said in _PLANTED.items() if value.lower() not in found]


def _full_window(chars: int) -> tuple[list[Turn], Background]:
    now, count = clock.now(), EpisodicSettings().max_messages
    first, last = _PLANTED.values()
    length = (chars - len(first) - len(last)) // (count - 2)
    turns = [
        Turn(prompts.EARLIER_TURNS + 1 + at, "assistant" if at % 2 else "user", None, text, now)
        for at, text in enumerate([first, *[_text(length)] * (count - 2), last])
    ]
    turns[-1] = replace(turns[-1], role="user")
    earlier = [
        Turn(1 + at, "assistant", None, _text(500), now) for at in range(prompts.EARLIER_TURNS)
    ]
    facts = [
        KnownFact(subject="user", predicate="has read", object=f"volume {number}", said_at=now)
        for number in range(_KNOWN_FACTS)
    ]
    return turns, Background(earlier, {}, facts)


class _Trial:
    """The two calls of a window, by the code and with the schemas that a job uses."""

    def __init__(self, settings: Settings, model: LanguageModel) -> None:
        self._settings, self._model = settings, model
        self._turns, self._background = _full_window(settings.window_chars)
        self._is_gemini = model.service == "gemini"
        self._timeout = (
            ("GEMINI_STRUCTURED_TIMEOUT_MS", settings.gemini_structured_timeout_ms)
            if self._is_gemini
            else ("MEMSHELF_LLM_TIMEOUT_MS", settings.llm_timeout_ms)
        )

    async def run(self) -> Check:
        analyst, today = PromptedAnalyst(self._complete), clock.now().date()
        homes = [Said(f"user lives in {town}", today, None) for town in ("Tromsø", "Bergen")]
        started = time.monotonic()
        try:
            digest = await analyst.digest_whole(
                self._turns, previous=None, background=self._background
            )
            seconds = time.monotonic() - started
            await analyst.judge([(homes[0], homes[1])])
        except ProviderError as error:
            advice = await self._advice(error)
            return Check("fail", "Language model", f"{self._model.model}: {error}. {advice}")
        state = (
            f"{self._model.model} read a window of {self._settings.window_chars} characters "
            f"in {seconds:.0f} s"
        )
        warning = None
        if missed := _missed(digest):
            warning = (
                f'It found no fact in "{missed[0]}" It may be too small a model, or not see the '
                f"whole prompt. {self._more_context()}"
            )
        elif seconds * 1000 > _SLOW_SHARE * self._timeout[1]:
            warning = f"Several at once may time out. Raise {self._timeout[0]}."
        return warn_if("Language model", state, warning)

    async def _complete(self, prompt: Prompt, stage: str) -> Completion:
        reply = await self._model.complete(prompt)
        if reply.failure:
            raise reply.failure
        return reply

    async def _advice(self, error: ProviderError) -> str:
        key, address = (
            ("GEMINI_API_KEY", "GEMINI_MODEL and GEMINI_API_BASE_URL")
            if self._is_gemini
            else ("MEMSHELF_LLM_API_KEY", "MEMSHELF_LLM_MODEL and MEMSHELF_LLM_BASE_URL")
        )
        no_schemas = "Choose a model and a server that support structured output by JSON Schema."
        if isinstance(error, PromptTooLong):
            return f"Jobs would read long windows in parts, wasting calls. {self._more_context()}"
        if error.code == "provider_error" and not error.outage and await self._answers_plainly():
            return f"It answers a plain question, but refuses a job's request. {no_schemas}"
        return {
            "provider_auth": f"Check {key}.",
            "rate_limited": "Try again shortly. Jobs wait for this by themselves.",
            "provider_quota": "Check the account's credit. Jobs go on once there is quota.",
            "timeout": f"Raise {self._timeout[0]}, or lower MEMSHELF_WINDOW_CHARS.",
            "token_limit": f"Raise MEMSHELF_LLM_MAX_OUTPUT_TOKENS. {self._more_context()}",
            "malformed_reply": no_schemas,
            "empty_reply": no_schemas,
        }.get(error.code, f"Check {address}.")

    async def _answers_plainly(self) -> bool:
        try:
            await self._model.complete(Prompt("Reply with one word.", [("user", "Hello")]))
        except ProviderError:
            return False
        return True

    def _more_context(self) -> str:
        if self._is_gemini:
            return "Lower MEMSHELF_WINDOW_CHARS."
        prompt = prompts.digest(self._turns, None, self._background)
        needed = count_tokens(prompt.system + prompt.turns[0][1]) + _REPLY_TOKENS
        return (
            f"Give the model a context of {-(-needed // 4096) * 4096} tokens "
            "(OLLAMA_CONTEXT_LENGTH, vLLM's --max-model-len, llama.cpp's --ctx-size), "
            "or lower MEMSHELF_WINDOW_CHARS."
        )
