"""Scores the local extractor on model-labelled messages.

    uv run python -m benchmarks.extraction benchmarks/data/facts-held-out.jsonl

A claim is right if a label agrees with it on subject, value, relation and mode (current,
negative, past, ended or planned). Precision is the share of claims that are right. Recall is the
share of labels, optional ones aside, that some claim matches.
"""

import argparse
import asyncio
import json
import re
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any
from uuid import uuid4

from app.config.settings import load_settings
from app.database.models import Claim, Message
from app.memory.extraction.grounding import ground
from app.memory.extraction.utterances import Utterance
from app.providers.local.analyst import parser_folder
from app.providers.local.english.extractor import Extractor
from app.text.dates import NUMBER_WORDS
from app.text.lexicon import SAME_RELATION
from app.text.terms import fold, stem

SAID_AT = datetime(2025, 8, 14, 12, tzinfo=UTC)

_PLAIN: dict[str, object] = {
    **SAME_RELATION,
    **NUMBER_WORDS,
    **dict.fromkeys(("be", "was", "are"), "is"),
    **dict.fromkeys(("have", "had"), "has"),
    "does": "do",
    "goes": "go",
    "favorite": "favourite",
}
# The modes of label that each form of claim may match.
_MODES = [
    (r"end ", {"ended", "negative", "past"}),
    (r"state plans ", {"plan"}),
    (r"state used to ", {"past", "ended"}),
    (r"state (does not|is not|cannot) |state has no ", {"negative", "ended"}),
    (r"state dislikes ", {"current", "negative"}),
    (r"event ", {"past", "ended", "current", "plan"}),
    (r"state (was born|has an? .* named|is (training|expecting)) ", {"current", "past", "plan"}),
    (r"state ", {"current"}),
]


def claims_of(extractor: Extractor, text: str, name: str | None = None) -> list[Claim]:
    message = Message(
        dataset_id=uuid4(),
        id=uuid4(),
        sequence_number=1,
        role="user",
        name=name,
        content=text,
        created_at=SAID_AT,
        utc_offset=0,
    )
    utterance = Utterance.of(message)
    return ground(extractor.propose([utterance.as_turn()]), [utterance])[0]


def _stems(text: str) -> set[str]:
    words = re.findall(r"\w+", fold(text))
    return {stem(str(_PLAIN.get(word, word))) for word in words}


def matches(extractor: Extractor, claim: Claim, label: dict[str, Any]) -> bool:
    said = f"{claim.predicate} {claim.object}"
    modes = next(modes for form, modes in _MODES if re.match(form, f"{claim.kind} {said}"))
    if claim.predicate == "lives in" and "move" in label["relation"]:
        modes = modes | {"past"}  # a move is stored as the new home
    words = _stems(f"{said} {extractor.plain_form(claim.predicate.split()[0])}")
    related = any(_stems(relation) & words for relation in label["relation"])
    return (
        label["mode"] in modes
        and any(
            _stems(name) <= _stems(claim.subject.removeprefix("user's "))
            for name in label["subject"]
        )
        and any(_stems(value) <= words or value in said.lower() for value in label["value"])
        # An ending is stored under the attribute that it closes, not under "quit" or "sold".
        and (related or claim.kind == "end")
    )


def score(extractor: Extractor, rows: Sequence[dict[str, Any]], *, show: bool) -> dict[str, float]:
    right = claimed = found = wanted = noisy = 0
    for row in rows:
        claims = claims_of(extractor, row["text"])
        # "I sold my bike" closes several attributes. It is one thing said, so it counts once.
        claims = list(
            {(c.position, c.kind == "end" or id(c)): c for c in reversed(claims)}.values()
        )
        wrong = [
            c for c in claims if not any(matches(extractor, c, label) for label in row["facts"])
        ]
        needed = [label for label in row["facts"] if not label.get("optional")]
        missed = [
            label for label in needed if not any(matches(extractor, c, label) for c in claims)
        ]
        claimed, right = claimed + len(claims), right + len(claims) - len(wrong)
        wanted, found = wanted + len(needed), found + len(needed) - len(missed)
        noisy += bool(claims) and not row["facts"]
        if show and (wrong or missed):
            print(row["text"])
            for c in wrong:
                print("    wrong: ", c.subject, c.predicate, c.object, c.kind, sep=" | ")
            for label in missed:
                print("    missed:", *label.values(), sep=" | ")
    return {
        "messages": len(rows),
        "claims": claimed,
        "precision": round(right / claimed, 3),
        "labels": wanted,
        "recall": round(found / wanted, 3),
        "no-fact messages with a claim": noisy,
    }


def load_extractor() -> Extractor:
    return Extractor(asyncio.run(parser_folder(load_settings())))


def main() -> None:
    parser = argparse.ArgumentParser(description="Score the local extractor.")
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--show", action="store_true", help="list each mistake")
    arguments = parser.parse_args()
    extractor = load_extractor()
    for path in arguments.files:
        rows = [json.loads(line) for line in path.read_text().splitlines()]
        print(path.name, score(extractor, rows, show=arguments.show))


if __name__ == "__main__":
    main()
