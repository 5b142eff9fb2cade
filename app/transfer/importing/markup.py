"""Removes the tagged stretches that programs put into what people and models wrote."""

from collections.abc import Iterable


def without_elements(text: str, tags: Iterable[str]) -> str:
    """A tag may be given with its first attributes. One that is never closed is only text."""
    for tag in tags:
        name = tag.partition(" ")[0]
        opening, closing = f"<{tag}>" if tag == name else f"<{tag}", f"</{name}>"
        kept, at = [], 0
        while (start := text.find(opening, at)) >= 0 and (end := text.find(closing, start)) >= 0:
            kept.append(text[at:start])
            at = end + len(closing)
        text = "".join([*kept, text[at:]])
    return text
