"""Checks a database and brings its schema up to date."""

from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection, text
from sqlalchemy.exc import DBAPIError

from app.database.engine import Database
from app.database.statements import advisory_lock
from app.kit.errors import SetupError

_MIN_PGVECTOR = (0, 7)  # the first with halfvec


def alembic_config() -> Config:
    package = Path(__file__).parents[1]
    # The wheel carries the migrations inside the package; a checkout has them beside it.
    folder = package / "migrations"
    if not folder.is_dir():
        folder = package.parent / "migrations"
    config = Config()
    config.set_main_option("script_location", str(folder).replace("%", "%%"))
    return config


async def prepare_database(database: Database, *, migrate: bool) -> None:
    async with database.write() as session:
        await advisory_lock(session, "migrate")
        connection = await session.connection()
        await connection.run_sync(ensure_pgvector)
        await connection.run_sync(_bring_up_to_date, migrate)


def usable_pgvector(connection: Connection) -> tuple[str, bool]:
    """Its version, and whether it is enabled in this database yet."""
    found = connection.execute(
        text(
            "SELECT installed_version, default_version FROM pg_available_extensions "
            "WHERE name = 'vector'"
        )
    ).first()
    if found is None:
        raise SetupError(
            "This Postgres does not have the pgvector extension. Install it on that server "
            "(https://github.com/pgvector/pgvector#installation), or unset DATABASE_URL and "
            "MEMSHELF_POSTGRES_BIN to use the embedded Postgres."
        )
    version = found.installed_version or found.default_version
    if tuple(map(int, version.split(".")[:2])) < _MIN_PGVECTOR:
        raise SetupError(
            f"pgvector {version} is too old. Install 0.7 or later and run: "
            "ALTER EXTENSION vector UPDATE"
        )
    return version, found.installed_version is not None


def ensure_pgvector(connection: Connection) -> None:
    if not usable_pgvector(connection)[1]:
        try:
            connection.execute(text("CREATE EXTENSION vector"))
        except DBAPIError as error:
            raise SetupError(
                f"Could not enable pgvector: {error.orig}\n"
                "As a superuser, run this in the database: CREATE EXTENSION vector"
            ) from error


def known_revisions() -> list[str]:
    """Newest first."""
    scripts = ScriptDirectory.from_config(alembic_config())
    return [script.revision for script in scripts.walk_revisions()]


def current_revision(connection: Connection) -> str | None:
    return MigrationContext.configure(connection).get_current_revision()


def _bring_up_to_date(connection: Connection, migrate: bool) -> None:
    known, current = known_revisions(), current_revision(connection)
    if current == known[0]:
        return
    if current is not None and current not in known:
        raise SetupError(
            f"The database is at schema revision {current}, which this Memshelf does not know. "
            "Upgrade Memshelf, or point DATABASE_URL at a database of its own."
        )
    if not migrate:
        raise SetupError(
            "The database schema is out of date and MIGRATE_ON_START is false. "
            "Run: memshelf migrate"
        )
    upgrade(connection, "head")


def upgrade(connection: Connection, revision: str) -> None:
    config = alembic_config()
    config.attributes["connection"] = connection
    try:
        command.upgrade(config, revision)
    except DBAPIError as error:
        raise SetupError(
            f"Could not migrate the database: {error.orig}\n"
            "Memshelf needs a database of its own in which it may create tables."
        ) from error
