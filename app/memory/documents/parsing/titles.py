"""The title in a file's properties, which programs often fill in by themselves."""

import re

_PLACEHOLDER = re.compile(
    r"\(?(?:untitled|anonymous|unspecified|unknown|title|(?:word )?document)[ \d]*\)?"
    r"|about:blank|microsoft \w+ - .*|powerpoint presentation"
    r"|.*\.(?:docx?|odt|rtf|pdf|dvi|tex|indd|html?|txt|md)",
    re.IGNORECASE,
)


def stated_title(title: str | None) -> str | None:
    title = (title or "").strip()
    return None if not title or _PLACEHOLDER.fullmatch(title) else title
