"""`memshelf recall`. It asks a running server, whose models are loaded, or else works alone."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass

from app.cli import server_socket
from app.cli.running import run
from app.config.settings import Settings
from app.kit.terminal import terminal


@dataclass(frozen=True)
class RecallOptions:
    question: str
    dataset: str
    project: str | None
    shared: list[str]
    where: str | None
    max_tokens: int | None
    rerank: bool
    profile: bool
    briefs: list[str]
    as_json: bool


def print_recall(settings: Settings, options: RecallOptions) -> None:
    text = server_socket.ask(settings, json.dumps(asdict(options)))
    if text is None:
        from app.cli.recalling import recall_alone

        text = run(recall_alone(settings, options))
    reply = json.loads(text)
    warn(reply["warnings"], reply["degraded"])
    if options.as_json:
        print(text)
    elif reply["context"]:
        print(reply["context"])
    elif options.max_tokens:
        terminal.print(f"Nothing that bears on that fits in {options.max_tokens} tokens.")
    else:
        terminal.print("Nothing that is remembered bears on that.")


def warn(warnings: Sequence[str], degraded: Sequence[str]) -> None:
    for warning in warnings:
        terminal.print(f"Warning: {warning}")
    if degraded:
        terminal.print(f"Degraded: {', '.join(degraded)}")
