"""Checks a database and brings its schema up to date. Alembic is imported only to do that."""

from pathlib import Path

from sqlalchemy import Connection, inspect, text
from sqlalchemy.exc import DBAPIError
from sqlalchemy.schema import CreateSchema

from app.database.engine import Database
from app.database.sessions import WriteSession
from app.database.statements import advisory_lock
from app.kit.errors import SetupError

_MIN_PGVECTOR = (0, 7)  # the first with halfvec
# Up to three tables of the current schema, other than those of extensions.
_TABLES = text("""
    SELECT relname FROM pg_class JOIN pg_namespace n ON n.oid = relnamespace
    WHERE nspname = current_schema AND relkind IN ('r', 'p') AND relname <> 'alembic_version'
    AND NOT EXISTS (SELECT FROM pg_depend WHERE objid = pg_class.oid AND deptype = 'e')
    ORDER BY relname LIMIT 3
""")


def _migrations_folder() -> Path:
    package = Path(__file__).parents[1]
    # The wheel carries the migrations inside the package; a checkout has them beside it.
    folder = package / "migrations"
    return folder if folder.is_dir() else package.parent / "migrations"


async def lock_schema(session: WriteSession) -> None:
    """Waits for as long as another process's migration takes."""
    await session.execute(text("SET LOCAL lock_timeout = 0"))
    await advisory_lock(session, "migrate")


async def prepare_database(database: Database, *, migrate: bool, may_share: bool = False) -> None:
    """`may_share` lets it make our tables in a schema that has another program's."""
    async with database.write() as session:
        await lock_schema(session)
        connection = await session.connection()
        if schema := database.address.schema:
            await connection.run_sync(_ensure_schema, schema)
        if not may_share:
            await connection.run_sync(_refuse_another_program_s)
        await connection.run_sync(ensure_pgvector)
        await connection.run_sync(_bring_up_to_date, migrate)


def _ensure_schema(connection: Connection, name: str) -> None:
    if not inspect(connection).has_schema(name):
        connection.execute(CreateSchema(name))
        # SQLAlchemy asked for it on connecting, before it was there.
        connection.dialect.default_schema_name = name


def _refuse_another_program_s(connection: Connection) -> None:
    """A DATABASE_URL that a command merely inherited must not get our tables."""
    if current_revision(connection) is None and (tables := connection.scalars(_TABLES).all()):
        raise SetupError(
            f"DATABASE_URL names a database with another program's tables ({', '.join(tables)}), "
            "so it was left alone. Unset DATABASE_URL to use the embedded Postgres. "
            "If Memshelf is to share that database, run: memshelf migrate"
        )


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
    """Newest first. A migration's file is named after its revision, and they rise in order."""
    files = (_migrations_folder() / "versions").glob("[0-9]*.py")
    return sorted((file.name.partition("_")[0] for file in files), reverse=True)


def current_revision(connection: Connection) -> str | None:
    if not inspect(connection).has_table("alembic_version"):
        return None
    revision: str | None = connection.scalar(text("SELECT version_num FROM alembic_version"))
    return revision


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
    from alembic import command
    from alembic.config import Config

    config = Config()
    config.set_main_option("script_location", str(_migrations_folder()).replace("%", "%%"))
    config.attributes["connection"] = connection
    try:
        command.upgrade(config, revision)
    except DBAPIError as error:
        raise SetupError(
            f"Could not migrate the database: {error.orig}\n"
            "Memshelf needs a database of its own in which it may create tables."
        ) from error
