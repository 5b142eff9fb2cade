"""Puts recalled memory into a prompt, so that the provider's prompt cache stays valid."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from memshelf_client.transport import as_json

PromptFormat = Literal["openai", "responses", "anthropic", "gemini", "langchain"]
# Who marks the end of what is cached: `prompt_cache_breakpoint`, or `cache_control`.
Breakpoints = Literal["openai", "anthropic"] | None

_MARKERS = {
    "openai": {"prompt_cache_breakpoint": {"mode": "explicit"}},
    "anthropic": {"cache_control": {"type": "ephemeral"}},
}
# Earlier models refuse a request with a breakpoint.
_TAKES_BREAKPOINTS = re.compile(r"gpt-(5\.[6-9]|[6-9])")


def with_turn_context(
    messages: Sequence[Any],
    turn_context: str,
    *,
    format: PromptFormat = "openai",
    breakpoints: Breakpoints = None,
) -> list[Any]:
    """A copy of the messages, with `turnContext` at the end of the user's last one.

    Claude's thinking from earlier turns is left out, since Claude refuses it once the block that
    it followed is gone. `breakpoints` ends the cached part before the block, for Claude or for
    GPT-5.6 and later. Within a turn, pass the same block for each call of the model.
    """
    asked = last_question(messages)
    prompt = list(messages)
    if asked is None:
        return [*prompt, *([_user(turn_context, format)] if turn_context else [])]
    if breakpoints:
        # OpenAI looks up only the breakpoints that a request has. Anthropic allows only four.
        for place in range(asked + 1) if breakpoints == "openai" else [asked]:
            if _is_question(prompt[place]) and (parts := _parts(prompt[place], format)):
                parts[-1] = _MARKERS[breakpoints] | as_json(parts[-1])
                prompt[place] = _changed(prompt[place], content=parts)
    if turn_context:
        parts = [*_parts(prompt[asked], format), _text_part(turn_context, format)]
        prompt[asked] = _changed(prompt[asked], **{_parts_field(format): parts})
    return [*without_thinking(prompt[:asked]), *prompt[asked:]]


@dataclass
class Turn:
    """What an adapter recalled for one turn, which every call of the model in it repeats.

    A block that changed in a tool loop would lose the cache, and Claude would refuse its thinking.
    """

    stable_context: str
    turn_context: str
    # The place and the text of the question.
    question: tuple[int | None, str]
    # How many messages there were at the recall. Their thinking followed another block.
    length: int

    @classmethod
    def of(cls, messages: Sequence[Any], recalled: Mapping[str, Any] | None) -> "Turn":
        found = recalled or {"stableContext": "", "turnContext": ""}
        return cls(found["stableContext"], found["turnContext"], question(messages), len(messages))

    def goes_on_in(self, messages: Sequence[Any]) -> bool:
        return len(messages) > self.length and question(messages) == self.question

    def prompt(
        self, messages: Sequence[Any], format: PromptFormat, breakpoints: Breakpoints
    ) -> list[Any]:
        kept = [*without_thinking(messages[: self.length]), *messages[self.length :]]
        return with_turn_context(kept, self.turn_context, format=format, breakpoints=breakpoints)


def breakpoints_for(model: object) -> Breakpoints:
    """These models cache up to the end of the user's last message, unless they are told better."""
    return "openai" if _TAKES_BREAKPOINTS.match(str(model)) else None


def last_question(messages: Sequence[Any]) -> int | None:
    return next((i for i in reversed(range(len(messages))) if _is_question(messages[i])), None)


def question(messages: Sequence[Any]) -> tuple[int | None, str]:
    """The place and the text of the user's last message."""
    if (place := last_question(messages)) is None:
        return None, ""
    parts = _parts(messages[place], "openai") or _parts(messages[place], "gemini")
    return place, "\n".join(filter(None, (_get(part, "text") for part in parts)))


def without_thinking(messages: Sequence[Any]) -> list[Any]:
    kept = []
    for message in messages:
        left = {
            name: [part for part in parts if not _is_thinking(part)]
            for name in ("content", "thinking_blocks", "reasoning_details")
            if isinstance(parts := _get(message, name), list) and any(map(_is_thinking, parts))
        }
        is_emptied = left.get("content") == [] and not _get(message, "tool_calls")
        if not (_is_thinking(message) or is_emptied):
            kept.append(_changed(message, **left) if left else message)
    return kept


def _is_thinking(part: Any) -> bool:
    """Claude's, as Anthropic, LangChain, LiteLLM, OpenRouter or the Agents SDK holds it."""
    kind = str(_get(part, "type"))
    if not kind.startswith("reasoning"):
        return kind in ("thinking", "redacted_thinking")
    origin = _get(part, "format") or _get(_get(part, "provider_data"), "model") or ""
    return "claude" in origin.lower() or bool(_get(_get(part, "extras"), "signature"))


def _is_question(message: Any) -> bool:
    """Anthropic and Gemini send a tool's results under the user's role too."""
    if _get(message, "role") != "user" and _get(message, "type") != "human":
        return False
    return not any(
        _get(part, "type") == "tool_result"
        or _get(part, "functionResponse")
        or _get(part, "function_response")
        for part in (*_parts(message, "openai"), *_parts(message, "gemini"))
    )


def _get(holder: Any, name: str) -> Any:
    return holder.get(name) if isinstance(holder, Mapping) else getattr(holder, name, None)


def _changed(message: Any, **fields: Any) -> Any:
    """LangChain needs its own objects back. Gemini's would not check new parts."""
    if hasattr(message, "model_copy") and "parts" not in fields:
        return message.model_copy(update=fields)
    return as_json(message) | fields


def _parts_field(format: PromptFormat) -> str:
    return "parts" if format == "gemini" else "content"


def _parts(message: Any, format: PromptFormat) -> list[Any]:
    given = _get(message, _parts_field(format)) or []
    parts = [given] if isinstance(given, str) else given
    return [_text_part(part, format) if isinstance(part, str) else part for part in parts]


def _text_part(text: str, format: PromptFormat) -> dict[str, str]:
    kind = "input_text" if format == "responses" else "text"
    return {"text": text} if format == "gemini" else {"type": kind, "text": text}


def _user(text: str, format: PromptFormat) -> dict[str, Any]:
    return {"role": "user", _parts_field(format): [_text_part(text, format)]}
