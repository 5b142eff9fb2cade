"""What held for the request that a message was first part of, and cannot go into a later one.

Claude binds each thinking block to the system prompt and the messages before it, and answers 400
if any of them has changed ("preserved thinking" in Anthropic's docs). Leaving the block out is
allowed. A request may also have only four `cache_control` markers.
"""

from dataclasses import replace

from app.database.models.base import Json
from app.memory.messages.formats import ParsedMessage
from app.memory.messages.formats.inner import mapping, objects, string, words_of

_LISTS = ("content", "parts")
# Where the AI SDK keeps each provider's own fields.
_BY_PROVIDER = ("providerOptions", "providerMetadata")
_MARKERS = ("cache_control", "cacheControl", "cachePoint")


def _is_thinking(part: Json) -> bool:
    """Claude's, as Anthropic, the AI SDK, LangChain, OpenRouter or the Agents SDK holds it."""
    kind = string(part.get("type"))
    if not kind.startswith("reasoning"):
        return kind in ("thinking", "redacted_thinking")
    own = [each for name in _BY_PROVIDER for each in mapping(part.get(name)).values()]
    origin = string(part.get("format") or mapping(part.get("provider_data")).get("model"))
    return "claude" in origin.lower() or any(
        mapping(fields).keys() & {"signature", "redactedData"}
        for fields in (*own, part.get("reasoning_content"), part.get("extras"))
    )


def without_thinking(reading: ParsedMessage) -> ParsedMessage:
    """A message that held nothing else has no steps left."""
    if reading.role != "assistant":
        return reading
    original, dropped = dict(reading.original), set[str]()
    if _is_thinking(original):
        return replace(reading, steps=[])
    for name in (*_LISTS, "reasoning_details"):
        if thinking := list(filter(_is_thinking, objects(original.get(name)))):
            original[name] = [part for part in original[name] if part not in thinking]
            dropped |= set(map(words_of, thinking))
    if not dropped:
        return reading
    steps = [replace(s, unsaid=[u for u in s.unsaid if u not in dropped]) for s in reading.steps]
    return replace(reading, original=original, steps=[s for s in steps if not s.is_blank])


def without_cache_markers(reading: ParsedMessage) -> ParsedMessage:
    return replace(reading, original=_unmarked(reading.original))


def _unmarked(holder: Json) -> Json:
    """A call's arguments are the tool's own, and are not looked into."""
    kept = {name: value for name, value in holder.items() if name not in _MARKERS}
    for name, value in kept.items():
        if name in _LISTS and isinstance(value, list):
            kept[name] = [_unmarked(each) if isinstance(each, dict) else each for each in value]
        elif name in _BY_PROVIDER and isinstance(value, dict):
            kept[name] = {provider: _unmarked(mapping(each)) for provider, each in value.items()}
    return kept
