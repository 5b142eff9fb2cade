"""What a coding agent's next session is given of the earlier ones, through the real hooks.

    uv run python -m benchmarks.coding benchmarks/data/coding/held-out

Each history becomes a git repository, Claude Code's transcripts and notes. Matching is by
substring, ignoring case. BENCHMARK_COMMAND names another release's `memshelf`.

- Needs held: the share of the `needs` of each task that the opening and its first block have.
- Stale offered: the share of tasks whose texts have a `reverted` thing, and not its correction.
- Chatter given a block, and lookups answered: of prompts in the middle of a session.
"""

import argparse
import json
import os
import subprocess
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import count
from pathlib import Path
from statistics import mean
from subprocess import DEVNULL, PIPE, Popen
from tempfile import TemporaryDirectory
from typing import Any
from uuid import uuid4

from huggingface_hub.constants import HF_HOME

from app.config.settings import Settings
from app.database.models.base import Json
from app.server.mcp.repository import repository_dataset
from app.text.tokens import count_tokens
from benchmarks.histories import has_any
from benchmarks.results import table
from benchmarks.server import MEMSHELF, Memshelf, memshelf

_STORING_COMMITS_SECONDS = 3
_PROMPT = "UserPromptSubmit"
_REFUSAL = "The user doesn't want to proceed with this. To tell you how, the user said:\n"


def _tool(
    name: str, given: Json, result: Json, **line: object
) -> Iterator[tuple[str, object, Json]]:
    call = uuid4().hex
    yield "assistant", [{"type": "tool_use", "id": call, "name": name, "input": given}], {}
    yield "user", [{"type": "tool_result", "tool_use_id": call, "content": ""} | result], line


def _lines(step: Json) -> Iterator[tuple[str, object, Json]]:
    """Each with its role, its content and its further fields."""
    if "user" in step:
        yield "user", step["user"], {}
    elif "say" in step:
        yield "assistant", [{"type": "text", "text": step["say"]}], {}
    elif "run" in step:
        yield from _tool("Bash", {"command": step["run"]}, {"is_error": not step["ok"]})
    elif "ask" in step:
        answers = {"answers": {step["ask"]: step["answer"]}}
        yield from _tool("AskUserQuestion", {}, {}, toolUseResult=answers)
    elif "refused" in step:
        result = {"is_error": True, "content": _REFUSAL + step["feedback"]}
        yield from _tool("Bash", {"command": step["refused"]}, result)


def transcript_lines(step: Json, session: str, times: Iterator[datetime]) -> Iterator[str]:
    for role, content, fields in _lines(step):
        ids = {"parentUuid": None, "sessionId": session, "uuid": str(uuid4())}
        line = {"type": role, "timestamp": next(times).isoformat(), "message": {"content": content}}
        yield json.dumps(ids | line | fields) + "\n"


@dataclass
class Repository:
    folder: Path
    environment: dict[str, str]

    def run(self, *command: str, text: str = "", **more: str) -> str:
        return subprocess.check_output(
            command, cwd=self.folder, env=self.environment | more, input=text, text=True
        )

    @property
    def dataset(self) -> str:
        return repository_dataset(self.folder)

    def replay(self, server: Memshelf, session: Json) -> str:
        """Returns the session's id."""
        dataset, name = self.dataset, str(uuid4())
        began = datetime.fromisoformat(session["date"])
        lines: list[str] = []
        times = (began + timedelta(seconds=20 * n) for n in count())
        for turn in session["turns"]:
            for step in ({"user": turn["user"]}, *turn["steps"], {"say": turn["closing"]}):
                lines += transcript_lines(step, name, times)
                now = next(times).isoformat()
                if "commit" in step:
                    dates = dict.fromkeys(("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"), now)
                    self.run("git", "commit", "--allow-empty", "-m", step["commit"], **dates)
                if note := step.get("note"):
                    body = {"title": note["topic"], "content": note["content"]}
                    body |= {"scope": "project", "scopeId": dataset, "createdAt": now}
                    server.post(f"/v1/memory/notes/datasets/{dataset}/notes", body)
        path = f"/v1/memory/recall/datasets/{dataset}/import"
        server.http.post(path, content="".join(lines)).raise_for_status()
        server.flush(dataset)
        return name

    @contextmanager
    def agent(self) -> Iterator[None]:
        """Starts the MCP server that setup has given Claude Code, as that would."""
        entry = self._settings(".claude.json")["mcpServers"]["memshelf"]
        command = [entry["command"], *entry["args"]]
        with Popen(command, cwd=self.folder, env=self.environment, stdin=PIPE, stdout=DEVNULL):
            yield

    def hook(self, event: str, session: str, prompt: str = "") -> str:
        [group] = self._settings(".claude/settings.json")["hooks"][event]
        payload = json.dumps({"session_id": session, "cwd": str(self.folder), "prompt": prompt})
        reply = json.loads(self.run("sh", "-c", group["hooks"][0]["command"], text=payload))
        if "systemMessage" in reply:
            raise RuntimeError(reply["systemMessage"])
        return str(reply.get("hookSpecificOutput", {}).get("additionalContext", ""))

    def _settings(self, name: str) -> Any:
        return json.loads(Path(self.environment["HOME"], name).read_text())


def score(
    server: Memshelf, repository: Repository, history: Json, shown: Path | None
) -> Iterator[tuple[str, float]]:
    for session in history["sessions"]:
        repository.replay(server, session)
    with repository.agent():
        opening = repository.hook("SessionStart", "first")
        time.sleep(_STORING_COMMITS_SECONDS)
        server.flush(repository.dataset)
        texts = [opening]
        yield "Tokens of the opening", count_tokens(opening)
        for task in history["tasks"]:
            block = repository.hook(_PROMPT, "first", task["prompt"])
            both, missed = f"{opening}\n{block}", []
            for need in task["needs"]:
                missed += [] if has_any(both, need) else [need]
                yield "Needs held", has_any(both, need)
            stale = [
                each["what"]
                for each in history["reverted"]
                if has_any(both, each["stale"]) and not has_any(both, each["corrected"])
            ]
            yield "Stale offered", bool(stale)
            yield "Tokens of the first block", count_tokens(block)
            texts.append(f"PROMPT: {task['prompt']}\n{block}\nMISSED: {missed}\nSTALE: {stale}")
        turn = {"user": "Let us begin.", "steps": [], "closing": "Ready."}
        name = repository.replay(server, {"date": datetime.now(UTC).isoformat(), "turns": [turn]})
        for prompt in history["chatter"]:
            texts.append(f"LATER: {prompt}\n{(block := repository.hook(_PROMPT, name, prompt))}")
            yield "Chatter given a block", bool(block)
        for lookup in history["lookups"]:
            block = repository.hook(_PROMPT, name, lookup["prompt"])
            texts.append(f"LATER: {lookup}\n{block}")
            yield (
                "Lookups answered",
                all(has_any(opening + block, need) for need in lookup["needs"]),
            )
    if shown:
        (shown / f"{repository.folder.name}.txt").write_text("\n\n".join(texts))


def main() -> None:
    parser = argparse.ArgumentParser(description="Score the openings of coding sessions.")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--blocks", type=Path, help="a folder to write what was given into")
    arguments, scores = parser.parse_args(), defaultdict(list)
    with TemporaryDirectory() as scratch, memshelf(Path(scratch)) as server:
        Path(scratch).chmod(0o755)
        ours = {k: v for k, v in os.environ.items() if not k.startswith(("CLAUDE", "XDG_", "GIT_"))}
        environment = ours | {
            "HOME": scratch,
            "HF_HOME": HF_HOME,
            "MEMSHELF_DATA_DIR": str(server.data_dir),
            "MEMSHELF_CACHE_DIR": str(Settings().cache_dir),
            "MEMSHELF_HOOK_SECONDS": "120",
            **dict.fromkeys(("GIT_AUTHOR_NAME", "GIT_COMMITTER_NAME", "EMAIL"), "dev"),
        }
        Repository(Path(scratch), environment).run(MEMSHELF, "setup", "claude-code", "--yes")
        for path in sorted(arguments.folder.glob("*.json")):
            repository = Repository(Path(scratch, path.stem), environment)
            repository.folder.mkdir()
            repository.run("git", "init", "--quiet")
            history = json.loads(path.read_text())
            for measure, value in score(server, repository, history, arguments.blocks):
                scores[measure].append(value)
    rows = [[name, f"{mean(values):.2f}", len(values)] for name, values in scores.items()]
    print(table(["Measure", "Mean", "Count"], rows))


if __name__ == "__main__":
    main()
