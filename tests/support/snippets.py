"""The snippets of a page of the docs."""

import re
from dataclasses import dataclass
from pathlib import Path

PAGE = Path(__file__).parents[2] / "docs" / "integrations.md"
_PIECE = re.compile(
    r"^## (?P<heading>[^\n]+)"
    r"|^(?P<comments>(?:<!--[^\n]*-->\n+)*)```(?P<language>\w*)\n(?P<code>.*?)^```",
    re.MULTILINE | re.DOTALL,
)


@dataclass(frozen=True)
class Snippet:
    name: str
    language: str
    code: str
    comments: dict


def snippets(page=PAGE):
    found, heading = [], ""
    for piece in _PIECE.finditer(page.read_text()):
        heading = piece["heading"] or heading
        if piece["language"] in ("python", "ts", "sh"):
            comments = dict(re.findall(r"<!-- ([\w ]+): (.*?) -->", piece["comments"]))
            name = f"{len(found) + 1}. {heading} ({piece['language']})"
            found.append(Snippet(name, piece["language"], piece["code"], comments))
    return found
