"""Any server that speaks OpenAI's API: OpenAI, Azure, OpenRouter, Ollama, llama.cpp, vLLM."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import openai
from pydantic import SecretStr

from app.config.settings import Settings
from app.providers import replies
from app.providers.protocols import Completion, Embeddings, Prompt, ProviderError
from app.text.tokens import count_tokens

# Leaves room for reasoning, and stops a small model that has begun to repeat itself.
_MAX_OUTPUT_TOKENS = 8192
_STOP_CODES = {"length": "token_limit", "content_filter": "safety_block", "error": "provider_error"}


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

    async def complete(self, prompt: Prompt) -> Completion:
        turns = [("system", prompt.system), *prompt.turns]
        request: dict[str, Any] = {
            "model": self.model,
            "messages": [{"role": role, "content": text} for role, text in turns],
            "max_completion_tokens": _MAX_OUTPUT_TOKENS,
        }
        if self._temperature is not None:
            request["temperature"] = self._temperature
        if prompt.json_schema:
            schema = {"name": "reply", "strict": True, "schema": prompt.json_schema}
            request["response_format"] = {"type": "json_schema", "json_schema": schema}
        with _translated_errors():
            reply = await self._client.chat.completions.create(**request)
            choice = reply.choices[0]
            reason = "content_filter" if choice.message.refusal else choice.finish_reason
            return replies.completion(
                choice.message.content or "",
                reply.usage.prompt_tokens if reply.usage else 0,
                reply.usage.completion_tokens if reply.usage else 0,
                stopped=(_STOP_CODES[reason], reason) if reason in _STOP_CODES else None,
            )


class CompatibleEmbedder(_Compatible):
    # Modest, because small self-hosted models often take no more than 512 tokens a text.
    batch_size = 64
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
        with _translated_errors():
            reply = await self._client.embeddings.create(
                model=self.model,
                input=list(texts),
                encoding_format="float",
                dimensions=self._requested or openai.omit,
            )
            rows = [item.embedding for item in sorted(reply.data, key=lambda item: item.index)]
            vectors = replies.unit_vectors(rows, count=len(texts), dimensions=self.dimensions)
        self.dimensions = vectors.shape[1]
        tokens = reply.usage.prompt_tokens if reply.usage else sum(map(count_tokens, texts))
        return Embeddings(vectors, tokens)


@contextmanager
def _translated_errors() -> Iterator[None]:
    try:
        yield
    except openai.APIStatusError as error:
        if error.code == "insufficient_quota":  # a 429 that names no wait
            raise ProviderError(
                "provider_quota", "the account has no credit left", outage=True
            ) from error
        delay = error.response.headers.get("retry-after")
        raise replies.http_error("The provider", error.status_code, error.message, delay) from error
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
