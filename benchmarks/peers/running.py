"""Installs each peer, loads the conversations into it and asks it the questions."""

import asyncio
import shutil
import subprocess
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import rattler
from rattler.package_streaming import download_and_extract

from app.config.settings import load_settings
from app.kit.downloads import install_once
from benchmarks.baselines import within_budget
from benchmarks.conversations import Sample, spoken, turn_id
from benchmarks.database import database_url
from benchmarks.results import Result
from benchmarks.server import free_port, http_process, timed

# The weights of Memshelf's default embedder, under the name that PyTorch loads.
_EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"
_PACKAGES = {
    "mem0": ["mem0ai[nlp]==2.2.1", "sentence-transformers", "fastembed"],
    "hindsight": ["hindsight-api==1.1.0"],
}
_QUIET = {
    "MEM0_TELEMETRY": "false",
    "HINDSIGHT_API_OTEL_TRACES_ENABLED": "false",
    "DO_NOT_TRACK": "1",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
}
_APPENDS = 20
_SPACY_MODEL = "spacy-model-en_core_web_sm"


async def _download_parser(folder: Path) -> None:
    """From conda-forge, as PyPI does not have it."""
    gateway = rattler.Gateway(cache_dir=folder.parent / "index")
    found = await gateway.query(
        ["conda-forge"], ["noarch"], [f"{_SPACY_MODEL} ==3.8.0"], recursive=False
    )
    await download_and_extract(rattler.Client(), found[0][0].url, folder, found[0][0].sha256)


def _environment(peers: Path, name: str) -> Path:
    folder = peers / name
    if not folder.exists():
        subprocess.run(["uv", "venv", "--python", "3.11", folder], check=True)
        try:
            subprocess.run(
                ["uv", "pip", "install", "--python", folder, *_PACKAGES[name]], check=True
            )
        except subprocess.CalledProcessError:
            shutil.rmtree(folder)
            raise
    return folder / "bin"


def _measure(
    name: str,
    samples: Sequence[Sample],
    add: Callable[[str, list[dict[str, Any]]], object],
    search: Callable[[str, str], list[str]],
) -> Result:
    result = Result(name)
    started = time.perf_counter()
    for sample in samples:
        for session in sample.sessions:
            add(sample.name, session)
    result.messages_per_second = sum(len(s.turns) for s in samples) / (
        time.perf_counter() - started
    )
    search(samples[0].name, "warm up")
    for sample in samples:
        for question in sample.questions:
            ranking, ms = timed(lambda: search(sample.name, question.text))  # noqa: B023
            result.rankings.append(ranking)
            result.within_budget.append(within_budget(ranking, sample))
            result.recall_ms.append(ms)
    for turn in samples[0].turns[:_APPENDS]:
        result.append_ms.append(timed(lambda: add("appends", [turn]))[1])  # noqa: B023
    return result


def run_mem0(samples: Sequence[Sample], peers: Path, scratch: Path) -> Result:
    """infer=False, with its default local Qdrant, hybrid search and spaCy lemmas."""
    port = free_port()
    script = Path(__file__).with_name("mem0_server.py")
    command: list[str | Path] = [
        _environment(peers, "mem0") / "python",
        script,
        str(port),
        scratch,
        _EMBEDDER,
    ]
    parser = peers / _SPACY_MODEL
    asyncio.run(install_once(parser, _download_parser, what="Mem0's parser", otherwise=""))
    environment = _QUIET | {
        "MEM0_DIR": str(scratch / "mem0"),
        "PYTHONPATH": str(parser / "site-packages"),
    }
    with http_process(command, port, scratch / "mem0.log", environment) as (http, memory):

        def add(user: str, turns: list[dict[str, Any]]) -> None:
            for turn in turns:
                messages = [{"role": turn["role"], "content": spoken(turn)}]
                body = {"messages": messages, "user_id": user, "metadata": {"turn": turn_id(turn)}}
                http.post("/add", json=body).raise_for_status()

        def search(user: str, query: str) -> list[str]:
            body = {"query": query, "top_k": 50, "threshold": 0, "filters": {"user_id": user}}
            found = http.post("/search", json=body).raise_for_status().json()["results"]
            return [item["metadata"]["turn"] for item in found]

        result = _measure("Mem0", samples, add, search)
    result.peak_mb = memory.megabytes
    return result


def run_hindsight(samples: Sequence[Sample], peers: Path, scratch: Path) -> Result:
    """With no LLM, and its defaults otherwise: four search arms and a cross-encoder."""
    port = free_port()
    command: list[str | Path] = [
        _environment(peers, "hindsight") / "hindsight-api",
        "--host",
        "127.0.0.1",
        "--port",
        str(port),
    ]
    with database_url(scratch / "hindsight") as url:
        environment = _QUIET | {
            "HINDSIGHT_API_DATABASE_URL": url,
            "HINDSIGHT_API_LLM_PROVIDER": "none",
            "HINDSIGHT_API_EMBEDDINGS_LOCAL_MODEL": _EMBEDDER,
            "HINDSIGHT_API_RERANKER_LOCAL_MODEL": load_settings().rerank_model,
        }
        with http_process(command, port, scratch / "hindsight.log", environment) as (http, memory):

            def add(bank: str, turns: list[dict[str, Any]]) -> None:
                items = [
                    {"content": spoken(t), "timestamp": t["createdAt"], "document_id": turn_id(t)}
                    for t in turns
                ]
                http.post(
                    f"/v1/default/banks/{bank}/memories", json={"items": items}
                ).raise_for_status()

            def search(bank: str, query: str) -> list[str]:
                reply = http.post(
                    f"/v1/default/banks/{bank}/memories/recall", json={"query": query}
                )
                found = reply.raise_for_status().json()["results"]
                return list(dict.fromkeys(item["document_id"] for item in found))

            result = _measure("Hindsight", samples, add, search)
    result.peak_mb = memory.megabytes
    return result
