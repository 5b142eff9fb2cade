"""Opens and closes the database and the providers together."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from uuid import UUID

from app.config.settings import Settings
from app.database.engine import Database
from app.database.migrate import prepare_database
from app.database.opening import open_database
from app.runtime.callers import Caller
from app.runtime.log_writers import RecallWriter, UsageWriter
from app.runtime.meter import Meter, MeteredDataset
from app.runtime.providers import Providers, open_providers
from app.search.cache import CorpusCache


@dataclass
class Backlogs:
    """How many unfinished jobs each project had at the last look."""

    sizes: Counter[UUID] = field(default_factory=Counter)
    # On the monotonic clock.
    valid_until: float = 0


@dataclass(frozen=True)
class Runtime:
    settings: Settings
    db: Database
    providers: Providers
    usage: UsageWriter
    recalls: RecallWriter
    corpora: CorpusCache
    # Set once the process has been told to stop.
    draining: asyncio.Event = field(default_factory=asyncio.Event)
    backlogs: Backlogs = field(default_factory=Backlogs)
    # Only `serve` and `worker` change a store's embedder. Other commands embed what is new.
    re_embeds: bool = True

    async def flush_logs(self) -> None:
        await self.usage.flush()
        await self.recalls.flush()

    def meter(self, caller: Caller, dataset: MeteredDataset | None, operation: str) -> Meter:
        return Meter(self.settings, self.db, self.providers, self.usage, caller, dataset, operation)


@asynccontextmanager
async def open_runtime(settings: Settings, *, may_share: bool = False) -> AsyncIterator[Runtime]:
    async with open_database(settings) as database:
        await prepare_database(database, migrate=settings.migrate_on_start, may_share=may_share)
        async with open_providers(settings) as providers:
            runtime = Runtime(
                settings,
                database,
                providers,
                UsageWriter(database),
                RecallWriter(database),
                CorpusCache(database, providers.embedding_model, settings.search_cache_mb * 2**20),
            )
            try:
                yield runtime
            finally:
                await runtime.flush_logs()
