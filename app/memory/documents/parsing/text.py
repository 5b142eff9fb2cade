"""Reads plain text: paragraphs as they are laid out, under any underlined headings."""

import re
import textwrap

from app.memory.documents.parsing.blocks import Block, Heading, Paragraph, Parsed

_RULE = re.compile(r"([=\-~*^#+_.])\1{2,}")


def parse(text: str) -> Parsed:
    blocks: list[Block] = []
    # As in reStructuredText, a kind of underline takes its level from when it is first used.
    levels: dict[tuple[str, bool], int] = {}
    lines: list[str] = []
    for raw in [*text.splitlines(), ""]:
        line = raw.rstrip()
        if not line:
            if lines and not (len(lines) == 1 and _RULE.fullmatch(lines[0])):
                blocks.append(Paragraph(textwrap.dedent("\n".join(lines))))
            lines = []
        elif _underlines(line, lines):
            level = levels.setdefault((line[0], len(lines) == 2), len(levels) + 1)
            blocks.append(Heading(level, lines[-1]))
            lines = []
        else:
            lines.append(line)
    return Parsed(blocks)


def _underlines(line: str, above: list[str]) -> bool:
    """Whether it is a rule under one line of words, which may have the same rule over it."""
    if not above or len(above) > 2 or above[:-1] not in ([], [line]) or not _RULE.fullmatch(line):
        return False
    title = above[-1].strip()
    # Gaps mean the header of a table.
    return any(map(str.isalnum, title)) and "   " not in title and len(title) <= 3 * len(line)
