"""A backup is a zip of every table in COPY's text form, taken from one snapshot.

Unlike pg_dump's, it needs no program and restores into an older Postgres, as a move from the
embedded one often must.
"""

import asyncio
import zlib
from collections.abc import AsyncIterator
from datetime import datetime
from pathlib import Path
from typing import IO, Literal
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

import asyncpg
from pydantic import BaseModel, ValidationError
from sqlalchemy import Connection, MetaData, exists, select, text

from app.database import migrate
from app.database.distribution import ONE_CONNECTION, is_distributed
from app.database.engine import Database
from app.database.models import Base, Dataset, Process, Project
from app.database.sessions import WriteSession
from app.kit import clock
from app.kit.errors import BadRequest
from app.kit.files import written_whole
from app.operations.presence import live_processes

_MANIFEST = "manifest.json"
_CHUNK_BYTES = 2**20
# A database or a backup may be from before a migration dropped the last two.
_TABLES = (*(table.name for table in Base.metadata.sorted_tables), "erasures", "erased_messages")


class Table(BaseModel):
    name: str
    columns: list[str]
    rows: int


class Manifest(BaseModel):
    format: Literal["memshelf-backup-1"] = "memshelf-backup-1"
    created_at: datetime
    revision: str
    # Each comes after the tables that it refers to.
    tables: list[Table]
    sequences: dict[str, int]

    def rows(self, table: str) -> int:
        return sum(each.rows for each in self.tables if each.name == table)


def _our_tables(connection: Connection) -> MetaData:
    """As they are in the database, which may be at an earlier revision than the models."""
    found = MetaData()
    found.reflect(connection, only=lambda name, _: name in _TABLES)
    return found


async def _driver(session: WriteSession) -> asyncpg.Connection:
    return (await (await session.connection()).get_raw_connection()).driver_connection


async def back_up(database: Database, path: Path) -> Manifest:
    """The file appears only once it is whole, and only its owner can read it."""
    if path.exists():
        raise BadRequest(f"{path} already exists. Choose another name, or remove it first.")
    database.nodes.must_all_be_up()
    with written_whole(path) as file, ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        async with database.write() as session:
            return await _write(session, archive, distributed=database.traits.distributed)


async def _write(session: WriteSession, archive: ZipFile, *, distributed: bool) -> Manifest:
    connection = await session.connection(execution_options={"isolation_level": "REPEATABLE READ"})
    revision = await connection.run_sync(migrate.current_revision)
    if revision not in migrate.known_revisions():
        raise BadRequest(
            f"The database is at schema revision {revision}, which needs a newer Memshelf."
            if revision
            else "This database holds no Memshelf data. Check DATABASE_URL and MEMSHELF_DATA_DIR."
        )
    await session.execute(text("SET LOCAL datestyle = ISO"))
    await session.execute(text("SET LOCAL statement_timeout = 0"))
    if distributed:  # one connection to each node, and so one snapshot of each dataset
        await session.execute(text(ONE_CONNECTION))
    driver, tables = await _driver(session), []
    present = (await connection.run_sync(_our_tables)).tables
    # In the models' order, as a distributed database lacks the foreign keys that would give it.
    for table in (present[name] for name in _TABLES if name in present):
        if table.name != Process.__tablename__:
            columns = list(table.columns.keys())
            rows = select(table)
            if distributed and is_distributed(table):
                # A node's snapshot is later than the coordinator's, and may have newer datasets.
                rows = rows.where(table.c.dataset_id.in_(select(Dataset.id)))
            with archive.open(f"{table.name}.copy", "w", force_zip64=True) as file:
                status = await driver.copy_from_query(
                    str(rows.compile(connection.sync_connection)), output=file
                )
            tables.append(Table(name=table.name, columns=columns, rows=status.split()[-1]))
    sequences = await session.execute(
        text(
            "SELECT sequencename, last_value FROM pg_sequences WHERE schemaname = current_schema "
            "AND last_value IS NOT NULL AND sequencename ^@ ANY(:tables)"
        ),
        {"tables": [f"{table.name}_" for table in tables]},
    )
    manifest = Manifest(
        created_at=clock.now(),
        revision=revision,
        tables=tables,
        sequences={row.sequencename: row.last_value for row in sequences},
    )
    archive.writestr(_MANIFEST, manifest.model_dump_json(indent=1))
    return manifest


async def restore(database: Database, path: Path, *, replace: bool) -> Manifest:
    """All of it or nothing. The database is left at the backup's own schema revision."""
    try:
        with ZipFile(path) as archive:
            manifest = Manifest.model_validate_json(archive.read(_MANIFEST))
            if manifest.revision not in migrate.known_revisions():
                raise BadRequest("The backup was made by a newer Memshelf. Upgrade this one first.")
            async with database.write() as session:
                await _clear(session, replace)
                await _load(session, archive, manifest)
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise BadRequest(f"Cannot read {path}: {error.strerror}") from error
    except (
        BadZipFile,
        KeyError,
        ValidationError,
        EOFError,
        zlib.error,
        asyncpg.DataError,
    ) as error:
        raise BadRequest(
            f"{path} is damaged, or is not from `memshelf backup` ({type(error).__name__}). "
            "Nothing was changed. An export of one dataset is read by `memshelf import`."
        ) from error
    except asyncpg.PostgresError as error:
        raise BadRequest(f"Nothing was restored. Postgres said: {error.message}") from error
    return manifest


async def _clear(session: WriteSession, replace: bool) -> None:
    await migrate.lock_schema(session)
    await session.execute(text("SET LOCAL statement_timeout = 0"))
    connection = await session.connection()
    await connection.run_sync(migrate.ensure_pgvector)
    revision = await connection.run_sync(migrate.current_revision)
    if revision is None:
        return
    if revision not in migrate.known_revisions():
        raise BadRequest("This database is not this Memshelf's. Restore into an empty one.")
    present = await connection.run_sync(_our_tables)
    if not replace and await session.scalar(select(exists().select_from(Project))):
        raise BadRequest("This database already holds data. Add --replace to destroy it.")
    if Process.__tablename__ in present.tables and await live_processes(session):
        raise BadRequest("Servers or workers are using this database. Stop them first.")
    await connection.run_sync(present.drop_all)
    await session.execute(text("DELETE FROM alembic_version"))


async def _load(session: WriteSession, archive: ZipFile, manifest: Manifest) -> None:
    await (await session.connection()).run_sync(migrate.upgrade, manifest.revision)
    driver = await _driver(session)
    for table in manifest.tables:
        if table.name not in _TABLES:
            raise KeyError(table.name)
        with archive.open(f"{table.name}.copy") as file:
            status = await driver.copy_to_table(
                table.name, columns=table.columns, source=_chunks(file)
            )
        if status != f"COPY {table.rows}":
            raise EOFError(table.name)
        # Without statistics, checking the next table's foreign keys would scan this one.
        await driver.execute(f'ANALYZE "{table.name}"')
    for name, value in manifest.sequences.items():
        await driver.execute("SELECT setval(to_regclass(quote_ident($1)), $2)", name, value)


async def _chunks(file: IO[bytes]) -> AsyncIterator[bytes]:
    while chunk := await asyncio.to_thread(file.read, _CHUNK_BYTES):
        yield chunk
