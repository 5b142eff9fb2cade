"""Runs on the connection that the service passes in, or opens one for the alembic command."""

import asyncio

from alembic import context
from sqlalchemy import Connection, text

from app.config.settings import load_settings
from app.database.distribution import ONE_CONNECTION, distribute_tables, is_on_cluster
from app.database.migrate import ensure_pgvector
from app.database.models import Base
from app.database.opening import open_database


def run(connection: Connection) -> None:
    ensure_pgvector(connection)
    context.configure(connection=connection, target_metadata=Base.metadata)
    with context.begin_transaction():
        if on_cluster := is_on_cluster(connection):
            connection.execute(text(ONE_CONNECTION))
        context.run_migrations()
        if on_cluster:  # a migration makes plain tables
            distribute_tables(connection)


async def connect_and_run() -> None:
    async with open_database(load_settings()) as database, database.engine.begin() as connection:
        await connection.run_sync(run)


if given := context.config.attributes.get("connection"):
    run(given)
else:
    asyncio.run(connect_and_run())
