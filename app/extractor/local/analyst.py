"""The analyst that needs no language model."""

import asyncio
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from app.extractor import summaries
from app.extractor.local.changes import Nearness
from app.extractor.local.proposing import propose
from app.extractor.protocols import Background, Digest, Said, Turn, Verdict
from app.extractor.reader import Reader


class LocalAnalyst:
    def __init__(self, reader: Reader, nearness: Nearness | None) -> None:
        self._reader, self._nearness = reader, nearness
        self._thread = ThreadPoolExecutor(1, "extractor")

    async def digest(
        self, turns: Sequence[Turn], *, previous: str | None, background: Background | None
    ) -> Digest:
        def read() -> Digest:
            proposals = (
                propose(turns, background, self._reader.tagger, self._nearness)
                if background
                else []
            )
            speakers = {turn.number: turn.speaker for turn in turns}
            learnings = [f"{speakers[found.turn or 0]}: {found.quote}" for found in proposals]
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
