"""Gemini, through google-genai."""

import math
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import httpx2
from google import genai
from google.genai import errors, types

from app.config.settings import Settings
from app.providers import replies
from app.providers.protocols import Completion, Embeddings, Prompt, ProviderError
from app.providers.refusals import http_error
from app.text.tokens import count_tokens

_MIN_DEADLINE_SECONDS = 10
# Thinking counts towards the cap on a reply, so it gets room of its own.
_THINKING_TOKENS = 16_384
_MAX_OUTPUT_TOKENS = 65_536
_STOP_CODES = {"MAX_TOKENS": "token_limit"} | dict.fromkeys(
    ("SAFETY", "RECITATION", "BLOCKLIST", "PROHIBITED_CONTENT", "SPII"), "safety_block"
)


class _Gemini:
    service = "gemini"

    def __init__(self, settings: Settings, model: str) -> None:
        assert settings.gemini_api_key
        self.model = model.removeprefix("models/")
        self._settings = settings
        # The SDK adds the version to the base URL itself.
        url = re.fullmatch(r"(.*?)(?:/(v\d\w*))?", settings.gemini_api_base_url)
        assert url
        self._http = httpx2.AsyncClient()
        self._client = genai.Client(
            vertexai=False,
            api_key=settings.gemini_api_key.get_secret_value(),
            http_options=types.HttpOptions(
                base_url=url[1], api_version=url[2] or "v1beta", httpx_async_client=self._http
            ),
        )

    async def close(self) -> None:
        await self._http.aclose()


class GeminiModel(_Gemini):
    def __init__(self, settings: Settings) -> None:
        super().__init__(settings, settings.gemini_model)

    async def complete(self, prompt: Prompt) -> Completion:
        cap = self._settings.llm_max_output_tokens + _THINKING_TOKENS
        config = types.GenerateContentConfig(
            system_instruction=prompt.system,
            max_output_tokens=min(cap, _MAX_OUTPUT_TOKENS),
            http_options=_within(self._settings.gemini_timeout_ms),
            automatic_function_calling=types.AutomaticFunctionCallingConfig(disable=True),
        )
        if prompt.json_schema:
            config.response_mime_type = "application/json"
            config.response_json_schema = prompt.json_schema
            config.http_options = _within(self._settings.gemini_structured_timeout_ms)
        contents: list[types.ContentUnion] = [
            _content(text, "model" if role == "assistant" else "user")
            for role, text in prompt.turns
        ]
        with _translated_errors():
            reply = await self._client.aio.models.generate_content(
                model=self.model, contents=contents, config=config
            )
        usage = reply.usage_metadata or types.GenerateContentResponseUsageMetadata()
        return replies.completion(
            reply.text or "",
            usage.prompt_token_count or 0,
            # Thinking is billed as output.
            (usage.candidates_token_count or 0) + (usage.thoughts_token_count or 0),
            stopped=_stopped(reply),
        )


class GeminiEmbedder(_Gemini):
    batch_size = 100
    # Within the 2,048 tokens of gemini-embedding-001 even at a token a character.
    passage_chars = 1500
    min_similarity = 0.55

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings, settings.gemini_embed_model)
        self.dimensions: int | None = settings.gemini_embed_dim
        self.embedding_model = f"gemini:{self.model}:{settings.gemini_embed_dim}"

    async def embed(self, texts: Sequence[str], *, query: bool) -> Embeddings:
        config = types.EmbedContentConfig(
            output_dimensionality=self._settings.gemini_embed_dim,
            http_options=_within(self._settings.gemini_timeout_ms),
        )
        if self.model.startswith("gemini-embedding-2"):
            # These models take the task as part of the text, and no task type.
            task = "task: search result | query: " if query else "title: none | text: "
            texts = [task + text for text in texts]
        else:
            config.task_type = "RETRIEVAL_QUERY" if query else "RETRIEVAL_DOCUMENT"
        with _translated_errors():
            reply = await self._client.aio.models.embed_content(
                model=self.model,
                # Newer models would fuse a list of plain strings into one vector.
                contents=[_content(text, "user") for text in texts],
                config=config,
            )
        vectors = replies.unit_vectors(
            [embedding.values or [] for embedding in reply.embeddings or []],
            count=len(texts),
            dimensions=self._settings.gemini_embed_dim,
        )
        return Embeddings(vectors, sum(map(count_tokens, texts)))


def _within(timeout_ms: int) -> types.HttpOptions:
    """The SDK would pass a short timeout on to Gemini, which refuses it. We still keep to it."""
    seconds = max(_MIN_DEADLINE_SECONDS, math.ceil(timeout_ms / 1000))
    return types.HttpOptions(timeout=timeout_ms, headers={"X-Server-Timeout": str(seconds)})


def _content(text: str, role: str) -> types.Content:
    return types.Content(role=role, parts=[types.Part(text=text)])


def _stopped(reply: types.GenerateContentResponse) -> tuple[str, str] | None:
    if reply.prompt_feedback and reply.prompt_feedback.block_reason:
        return "safety_block", reply.prompt_feedback.block_reason.value
    reason = reply.candidates[0].finish_reason if reply.candidates else None
    if reason is None or reason == types.FinishReason.STOP:
        return None
    return _STOP_CODES.get(reason.value, "unfinished_reply"), reason.value


@contextmanager
def _translated_errors() -> Iterator[None]:
    try:
        yield
    except errors.APIError as error:
        headers = error.response.headers if error.response is not None else {}
        raise http_error(
            "Gemini", error.code, error.message or "", error.details, headers
        ) from error
    except httpx2.TimeoutException as error:
        raise ProviderError("timeout", "Gemini did not answer in time", outage=True) from error
    except httpx2.HTTPError as error:
        raise ProviderError("unreachable", f"cannot reach Gemini: {error}", outage=True) from error
    except (ValueError, TypeError, AttributeError) as error:
        raise ProviderError("malformed_reply", "Gemini's reply has the wrong shape") from error
