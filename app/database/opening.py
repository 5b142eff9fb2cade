"""Opens the database that the settings name."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager

import asyncpg

from app.config.settings import Settings
from app.database.address import Address
from app.database.embedded import embedded_postgres
from app.database.engine import Database
from app.database.probing import probe
from app.kit.errors import SetupError


@asynccontextmanager
async def open_database(settings: Settings) -> AsyncIterator[Database]:
    async with AsyncExitStack() as stack:
        if settings.database_url:
            url = settings.database_url.get_secret_value()
        else:
            url = await stack.enter_async_context(embedded_postgres(settings))
        try:
            traits = await probe(Address.of(url))
        except asyncpg.UndefinedObjectError as error:
            raise SetupError(
                f"Postgres does not know a parameter in DATABASE_URL: {error}\n"
                "Take it out of the URL."
            ) from error
        except (OSError, ValueError, asyncpg.PostgresError, asyncpg.InterfaceError) as error:
            raise SetupError(
                f"Cannot connect to Postgres: {str(error) or 'timed out'}\n"
                "Check DATABASE_URL, or unset it to use the embedded Postgres."
            ) from error
        database = Database(url, pool_size=settings.pool_size, traits=traits)
        stack.push_async_callback(database.close)
        if traits.distributed:
            await database.nodes.check()
        yield database
