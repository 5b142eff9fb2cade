"""The analyst that needs no language model."""

import asyncio
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from app.config.settings import Settings
from app.kit.downloads import install_once
from app.kit.errors import SetupError
from app.providers.local import summaries
from app.providers.local.reader import Reader
from app.providers.protocols import Background, Digest, Proposal, Said, Turn, Verdict

if TYPE_CHECKING:
    from app.providers.local.extractor import Extractor

_PARSER = "en_core_web_sm"
_PARSER_VERSION = "3.8.0"


class LocalAnalyst:
    def __init__(self, parser_folder: Path, reader: Reader) -> None:
        self._parser_folder = parser_folder
        self._reader = reader
        self._thread = ThreadPoolExecutor(1, "parser")

    @cached_property
    def _extractor(self) -> "Extractor":
        # Loaded on first use: it takes seconds, and recall never needs it.
        from app.providers.local.english.parser import Parser
        from app.providers.local.extractor import Extractor

        return Extractor(Parser(self._parser_folder), self._reader.tagger)

    async def digest(
        self, turns: Sequence[Turn], *, previous: str | None, background: Background | None
    ) -> Digest:
        def read() -> Digest:
            proposals = self._extractor.propose(turns, background) if background else []
            speakers = {turn.number: turn.speaker for turn in turns}
            learnings = [_learning(found, speakers[found.turn or 0]) for found in proposals]
            summary = summaries.rolling_summary(turns, previous)
            return Digest(summary, list(dict.fromkeys(learnings)), proposals)

        return await asyncio.get_running_loop().run_in_executor(self._thread, read)

    async def judge(self, pairs: Sequence[tuple[Said, Said]]) -> list[Verdict]:
        """Without a model, what the rules cannot settle is in doubt, and doubt keeps both."""
        return ["neither"] * len(pairs)

    async def condense(self, turns: Sequence[Turn], *, previous: str | None) -> str:
        return await asyncio.to_thread(summaries.compaction_summary, turns, previous)

    async def synthesize(self, statements: Sequence[str], *, query: str) -> str:
        return " ".join(
            line[0].upper() + line[1:] + ("" if line[-1] in ".!?…" else ".")
            for line in statements[:4]
        )

    def close(self) -> None:
        self._thread.shutdown(wait=False, cancel_futures=True)


def _learning(proposal: Proposal, speaker: str) -> str:
    return f"{speaker}: {proposal.quote}"


async def parser_folder(settings: Settings) -> Path:
    if settings.parser_dir:
        if not (settings.parser_dir / "config.cfg").exists():
            raise SetupError(f"MEMSHELF_PARSER_DIR: no spaCy pipeline in {settings.parser_dir}")
        return settings.parser_dir
    folder = settings.download_folder(f"{_PARSER}-{_PARSER_VERSION}")
    await install_once(
        folder,
        _download,
        what="the English parser (13 MB)",
        otherwise=f"Or set MEMSHELF_PARSER_DIR to a copy of spaCy's {_PARSER}.",
    )
    return folder / "site-packages" / _PARSER / folder.name


async def _download(folder: Path) -> None:
    import rattler
    from rattler.package_streaming import download_and_extract

    gateway = rattler.Gateway(cache_dir=folder.parent / "downloads" / "index")
    spec = f"spacy-model-{_PARSER} =={_PARSER_VERSION}"
    record = (await gateway.query(["conda-forge"], ["noarch"], [spec], recursive=False))[0][0]
    await download_and_extract(rattler.Client(), record.url, folder, record.sha256)
