"""How many kinds of secret are masked, how often real text is masked by mistake, and how quickly.

    uv run python -m benchmarks.masking gitleaks.toml TASKS [--masker MODULE:FUNCTION] [--show]

gitleaks.toml is config/gitleaks.toml of https://github.com/gitleaks/gitleaks. Made-up secrets are
generated from each of its rules. TASKS is a folder of JSON files, each a list of prompts or of
chats, where a chat is a list of {role, content}.
"""

import argparse
import json
import random
import re
import string
import time
import tomllib
from collections.abc import Callable, Iterator
from importlib import import_module
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import re2

from benchmarks.results import table

Masker = Callable[[str], str]

_SAMPLES = 20
# A secret counts as masked if no run of this many of its last characters is left.
_RUN, _TAIL = 8, 24
# These rules find identifiers and public keys.
_NOT_SECRET = re.compile(r".*-(id|(pub|public)(-api)?-key)")
_ALONE, _LABELLED = "Known by its shape", "Known by its label"
# Python reads RE2's patterns once these are replaced.
_DIALECT = {"(?i)": "", "[:alnum:]": "a-zA-Z0-9", r"\z": "$"}
_CHARACTERS = string.ascii_letters + string.digits + "_-+/=.~%"


def _generate(parts: Any, chance: random.Random, groups: dict[int, str]) -> str:
    """Random text that a parsed pattern matches. What each group took goes into `groups`."""
    text = ""
    for operator, value in parts:
        match operator.name:
            case "LITERAL":
                text += chr(value)
            case "IN" | "ANY" | "NOT_LITERAL":
                text += chance.choice(_allowed(parts.state, operator, value))
            case "BRANCH":
                text += _generate(chance.choice(value[1]), chance, groups)
            case "SUBPATTERN":
                groups[value[0]] = _generate(value[3], chance, groups)
                text += groups[value[0]]
            case "MAX_REPEAT" | "MIN_REPEAT":
                count = chance.randint(value[0], min(value[1], value[0] + 24))
                text += "".join(_generate(value[2], chance, groups) for _ in range(count))
    return text


_known: dict[str, list[str]] = {}


def _allowed(state: Any, operator: Any, value: Any) -> list[str]:
    if (key := repr((operator, value))) not in _known:
        single = import_module("re._parser").SubPattern(state, [(operator, value)])
        pattern = import_module("re._compiler").compile(single)
        _known[key] = list(filter(pattern.match, _CHARACTERS)) or list(
            filter(pattern.match, string.printable)
        )
    return _known[key]


def _examples(rule: dict[str, Any]) -> tuple[str, list[tuple[str, str]]]:
    """Texts that the rule itself matches, each with its secret: in a sentence if that is enough,
    or else as the value of a variable that is named after the rule."""
    source, chance = rule["regex"], random.Random(rule["id"])
    for theirs, ours in _DIALECT.items():
        source = source.replace(theirs, ours)
    parsed, pattern = import_module("re._parser").parse(source), re2.compile(rule["regex"])
    secrets = []
    for _ in range(_SAMPLES):
        groups: dict[int, str] = {}
        whole = _generate(parsed, chance, groups)
        secrets.append(groups[1] if len(groups.get(1, "")) >= _RUN else whole)
    variable = rule["id"].upper().replace("-", "_")
    for kind, form in ((_ALONE, "I tried {} and it failed."), (_LABELLED, variable + "={}\n")):
        texts = [(form.format(secret), secret) for secret in secrets]
        if len(found := [each for each in texts if pattern.search(each[0])]) > _SAMPLES / 2:
            return kind, found
    return "", []


def _is_hidden(secret: str, text: str) -> bool:
    tail = secret[-_TAIL:]
    return not any(tail[at : at + _RUN] in text for at in range(len(tail) - _RUN + 1))


def _real_texts(folder: Path) -> Iterator[str]:
    for file in sorted(folder.glob("*.json")):
        for item in json.loads(file.read_text()):
            yield from [item] if isinstance(item, str) else (turn["content"] for turn in item)


def _shares_masked(mask: Masker, rules: Path) -> dict[str, dict[str, float]]:
    shares: dict[str, dict[str, float]] = {_ALONE: {}, _LABELLED: {}}
    for rule in tomllib.loads(rules.read_text())["rules"]:
        if "regex" in rule and not _NOT_SECRET.fullmatch(rule["id"]):
            kind, examples = _examples(rule)
            if hidden := [_is_hidden(secret, mask(text)) for text, secret in examples]:
                shares[kind][rule["id"]] = sum(hidden) / len(hidden)
    return shares


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure the masking of secrets.")
    parser.add_argument("rules", type=Path)
    parser.add_argument("tasks", type=Path)
    parser.add_argument("--masker", default="app.text.secrets:masked")
    parser.add_argument("--show", action="store_true", help="list misses and masked lines")
    arguments = parser.parse_args()
    mask: Masker = resolve_name(arguments.masker)
    rows: list[list[object]] = []
    for kind, shares in _shares_masked(mask, arguments.rules).items():
        mean = sum(shares.values()) / len(shares)
        rows.append([f"{kind}, {len(shares)} kinds", f"{mean:.0%} masked"])
        if arguments.show:
            print(kind, {name: round(share, 2) for name, share in shares.items() if share < 0.9})
    texts = list(dict.fromkeys(_real_texts(arguments.tasks)))
    started = time.process_time()
    changed = [(text, after) for text in texts if (after := mask(text)) != text]
    seconds = time.process_time() - started
    if arguments.show:
        for text, after in changed:
            print([line[:200] for line in text.splitlines() if line not in after][:3])
    rows.append([f"Real texts, {len(texts):,}", f"{len(changed)} changed"])
    rows.append(["Time for 1,000 characters", f"{seconds / sum(map(len, texts)) * 1e9:.0f} µs"])
    print(table(["Measure", "Result"], rows))


if __name__ == "__main__":
    main()
