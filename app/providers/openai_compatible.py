"""Any server that speaks OpenAI's API: OpenAI, Azure, OpenRouter, Ollama, llama.cpp, vLLM."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
import openai
from openai.types.chat import ChatCompletion
from pydantic import SecretStr

from app.config.settings import Settings
from app.kit.threads import in_thread
from app.providers import replies
from app.providers.protocols import (
    Completion,
    Embeddings,
    JsonSchema,
    Prompt,
    PromptTooLong,
    ProviderError,
)
from app.providers.refusals import http_error
from app.text.tokens import count_tokens

# These want max_completion_tokens. Elsewhere it may be ignored without a word, as Ollama does.
_OPENAI_HOSTS = (".openai.com", ".azure.com")
_WANTS_NEW_NAME = re.compile(r"(unsupported|not supported).*max_completion_tokens", re.I | re.S)
_NAMES_THE_CAP = re.compile(r"max_(completion_|new_)?tokens|in the completion|output tokens")
# If a text this short is refused, its length is not the cause.
_MIN_HALVED_CHARS = 32
_STOP_CODES = {"length": "token_limit", "content_filter": "safety_block"}


class _Compatible:
    service = "openai"

    def __init__(self, url: str, key: SecretStr | None, model: str | None, timeout_ms: int) -> None:
        assert model
        self.model = model
        self._client = openai.AsyncOpenAI(
            base_url=url,
            # Servers without authentication take any key. Giving one also keeps the SDK from
            # sending OPENAI_API_KEY to a server that it was not meant for.
            api_key=key.get_secret_value() if key else "none",
            timeout=timeout_ms / 1000,
            max_retries=0,
        )

    async def close(self) -> None:
        await self._client.close()


class CompatibleModel(_Compatible):
    def __init__(self, settings: Settings) -> None:
        super().__init__(
            settings.llm_base_url, settings.llm_api_key, settings.llm_model, settings.llm_timeout_ms
        )
        self._temperature = settings.llm_temperature
        self._max_tokens = settings.llm_max_output_tokens
        is_openai = self._client.base_url.host.endswith(_OPENAI_HOSTS)
        self._cap_name = "max_completion_tokens" if is_openai else "max_tokens"

    async def complete(self, prompt: Prompt) -> Completion:
        turns = [("system", prompt.system), *prompt.turns]
        request: dict[str, Any] = {
            "model": self.model,
            "messages": [{"role": role, "content": text} for role, text in turns],
        }
        if self._temperature is not None:
            request["temperature"] = self._temperature
        if prompt.json_schema:
            schema = {"name": "reply", "strict": True, "schema": _strict(prompt.json_schema)}
            request["response_format"] = {"type": "json_schema", "json_schema": schema}
        with _translated_errors():
            reply = await self._create(request, self._cap_name)
            _raise_error_in(reply)
            _raise_error_in(choice := reply.choices[0])
            if str(choice.finish_reason) == "error":
                raise ProviderError("provider_error", "the model stopped with error", outage=True)
            reason = "content_filter" if choice.message.refusal else choice.finish_reason
            completion = replies.completion(
                choice.message.content or "",
                (reply.usage.prompt_tokens or 0) if reply.usage else 0,
                (reply.usage.completion_tokens or 0) if reply.usage else 0,
                stopped=(_STOP_CODES[reason], reason) if reason in _STOP_CODES else None,
            )
        read, by_ollama = completion.input_tokens, reply.system_fingerprint == "fp_ollama"
        if await in_thread(replies.was_cut, prompt, read, by_ollama=by_ollama):
            cut = f"the server cut the prompt down to {read} tokens"
            return replace(completion, failure=PromptTooLong(cut))
        return completion

    async def _create(self, request: dict[str, Any], cap_name: str | None) -> ChatCompletion:
        """The cap on the reply stops a small model that has begun to repeat itself."""
        cap: dict[str, Any] = {cap_name: self._max_tokens} if cap_name else {}
        try:
            reply: ChatCompletion = await self._client.chat.completions.create(**request, **cap)
        except (openai.BadRequestError, openai.UnprocessableEntityError) as error:
            if cap_name == "max_tokens" and _WANTS_NEW_NAME.search(error.message):
                self._cap_name = "max_completion_tokens"
                return await self._create(request, self._cap_name)
            if cap_name and _NAMES_THE_CAP.search(error.message):
                # It is more than the model has room for, so that room is the tighter cap.
                return await self._create(request, None)
            raise
        return reply


class CompatibleEmbedder(_Compatible):
    batch_size = 64
    # About 250 tokens of English. Small self-hosted models often take no more than 512.
    passage_chars = 1000
    min_similarity = 0.2

    def __init__(self, settings: Settings) -> None:
        super().__init__(
            settings.embed_base_url,
            settings.embed_api_key,
            settings.embed_model,
            settings.llm_timeout_ms,
        )
        self._requested = self.dimensions = settings.embed_dim
        self.embedding_model = f"openai:{self.model}:{self._requested or 'native'}"

    async def embed(self, texts: Sequence[str], *, query: bool) -> Embeddings:
        """Only the server can count its tokens. So a batch that it finds too long is halved, and
        a single text gets the mean of its halves' vectors."""
        try:
            return await self._embed(texts)
        except PromptTooLong:
            if len(texts) == 1 and len(texts[0].strip()) < _MIN_HALVED_CHARS:
                raise
        found = [await self.embed(half, query=query) for half in _halves(texts)]
        vectors = np.concatenate([each.vectors for each in found])
        if len(texts) == 1:
            vectors = replies.unit_vectors([vectors.sum(axis=0)], count=1, dimensions=None)
        return Embeddings(vectors, sum(each.input_tokens for each in found))

    async def _embed(self, texts: Sequence[str]) -> Embeddings:
        with _translated_errors():
            reply = await self._client.embeddings.create(
                model=self.model,
                input=list(texts),
                encoding_format="float",
                dimensions=self._requested or openai.omit,
            )
            _raise_error_in(reply)
            # Gemini leaves out a field whose value is 0.
            in_order = sorted(reply.data, key=lambda item: item.index or 0)
            rows = [item.embedding for item in in_order]
            vectors = replies.unit_vectors(rows, count=len(texts), dimensions=self.dimensions)
        self.dimensions = vectors.shape[1]
        counted = reply.usage.prompt_tokens if reply.usage else None
        return Embeddings(vectors, counted or sum(map(count_tokens, texts)))


def _halves(texts: Sequence[str]) -> list[Sequence[str]]:
    if len(texts) > 1:
        return [texts[: len(texts) // 2], texts[len(texts) // 2 :]]
    text = texts[0].strip()
    return [[text[: len(text) // 2]], [text[len(text) // 2 :]]]


def _strict(schema: dict[str, Any]) -> JsonSchema:
    """Strict mode wants every property to be required, so an optional one may be null instead."""
    if "items" in schema:
        return schema | {"items": _strict(schema["items"])}
    if "properties" not in schema:
        return schema
    properties = {
        name: _strict(each)
        if name in schema["required"]
        else {"anyOf": [_strict(each), {"type": "null"}]}
        for name, each in schema["properties"].items()
    }
    return schema | {"properties": properties, "required": list(properties)}


def _raise_error_in(part: openai.BaseModel) -> None:
    """OpenRouter has already sent the status 200 by the time that a model fails."""
    if error := (part.model_extra or {}).get("error"):
        fields = error if isinstance(error, dict) else {"message": error}
        status = int(code) if (code := str(fields.get("code"))).isdecimal() else 502
        raise http_error("The provider", status, str(fields.get("message")), error, {})


@contextmanager
def _translated_errors() -> Iterator[None]:
    try:
        yield
    except openai.APIStatusError as error:
        raise http_error(
            "The provider", error.status_code, error.message, error.body, error.response.headers
        ) from error
    except openai.APITimeoutError as error:
        raise ProviderError(
            "timeout", "the provider did not answer in time", outage=True
        ) from error
    except openai.APIConnectionError as error:
        raise ProviderError(
            "unreachable", f"cannot reach {error.request.url.host}", outage=True
        ) from error
    except (openai.APIError, ValueError, TypeError, AttributeError, IndexError) as error:
        raise ProviderError("malformed_reply", "the reply has the wrong shape") from error
