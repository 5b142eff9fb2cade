"""Distributes the tables over a Citus cluster, by dataset.

A table whose primary key has the dataset is distributed by it. The rest stays on the coordinator,
as plain tables. None is a reference table, since Citus turns a lock on one row of those into a
lock on all of them.
"""

from collections.abc import Iterator, Sequence

from sqlalchemy import Connection, Index, MetaData, Table, UniqueConstraint, text
from sqlalchemy.exc import DBAPIError

from app.database.engine import driver_error
from app.database.migrate import lock_schema
from app.database.models import Base, Dataset
from app.database.probing import HAS_CITUS, IS_DISTRIBUTED
from app.database.sessions import WriteSession
from app.kit.errors import SetupError
from app.operations.presence import live_processes

KEY = "dataset_id"
_LINKS = text("""
    SELECT conrelid::regclass::text, quote_ident(conname), pg_get_constraintdef(oid),
        confrelid::regclass::text
    FROM pg_constraint WHERE contype = 'f' AND conrelid = ANY(CAST(:tables AS text[])::regclass[])
""")


def is_distributed(table: Table) -> bool:
    return KEY in table.primary_key.columns


def obstacles(connection: Connection) -> list[str]:
    """Each key or constraint in the database itself that Citus's documented rules refuse."""
    schema = MetaData()
    schema.reflect(connection, only=list(Base.metadata.tables))
    return [
        f"{table.name}: {problem}"
        for table in schema.sorted_tables
        for problem in (*_key_problems(table), *_link_problems(table))
    ]


def _key_problems(table: Table) -> Iterator[str]:
    if not is_distributed(table):
        return
    unique: list[UniqueConstraint | Index] = [index for index in table.indexes if index.unique]
    unique += [key for key in table.constraints if isinstance(key, UniqueConstraint)]
    for key in unique:
        if KEY not in key.columns:
            yield f"{key.name} is unique without {KEY}"
    for column in table.columns:
        if column.identity:
            yield f"{column.name} is an identity column"


def _link_problems(table: Table) -> Iterator[str]:
    for link in table.foreign_key_constraints:
        target = link.referred_table
        pairs = {(element.parent.name, element.column.name) for element in link.elements}
        if is_distributed(target) and not (is_distributed(table) and (KEY, KEY) in pairs):
            yield f"{link.name} refers to a distributed table without matching {KEY}"
        if is_distributed(table) and not (
            is_distributed(target) or target.name == Dataset.__tablename__
        ):
            yield f"{link.name} refers to a table that stays on the coordinator"
        rewrites = link.ondelete in ("SET NULL", "SET DEFAULT") or link.onupdate is not None
        if is_distributed(table) and KEY in link.columns and rewrites:
            yield f"{link.name} could change a row's {KEY}"


def _statements(tables: Sequence[str], links: Sequence[Sequence[str]]) -> Iterator[str]:
    """Citus refuses a foreign key between a distributed table and a local one, so all are taken
    off first. Those to `datasets` are not put back: a trigger erases in their place."""
    yield "SET LOCAL citus.multi_shard_modify_mode = 'sequential'"
    for table, name, *_ in links:
        yield f"ALTER TABLE {table} DROP CONSTRAINT {name}"
    for table in tables:
        beside = "none" if table == tables[0] else tables[0]
        yield f"SELECT create_distributed_table('{table}', '{KEY}', colocate_with => '{beside}')"
        # The coordinator's own copy of the rows would be out of every erasure's reach.
        yield f"SELECT truncate_local_data_after_distributing_table('{table}')"
    for table, name, rule, target in links:
        if target in tables:
            yield f"ALTER TABLE {table} ADD CONSTRAINT {name} {rule}"
    deletes = " ".join(f"DELETE FROM {table} WHERE {KEY} = OLD.id;" for table in reversed(tables))
    yield "SET LOCAL citus.enable_ddl_propagation = off"
    yield (
        "CREATE OR REPLACE FUNCTION erase_dataset_rows() RETURNS trigger LANGUAGE plpgsql "
        f"AS 'BEGIN {deletes} RETURN NULL; END'"
    )
    yield (
        "CREATE TRIGGER erase_rows AFTER DELETE ON datasets "
        "FOR EACH ROW EXECUTE FUNCTION erase_dataset_rows()"
    )


async def distribute(session: WriteSession) -> bool:
    """In one transaction. False if it had been done before."""
    await lock_schema(session)
    if not await session.scalar(text(HAS_CITUS)):
        raise SetupError(
            "This database does not have Citus. Point DATABASE_URL at a coordinator, "
            "and run there: CREATE EXTENSION citus"
        )
    if problems := await (await session.connection()).run_sync(obstacles):
        raise SetupError("\n  ".join(["The tables cannot be distributed:", *problems]))
    if await session.scalar(text(IS_DISTRIBUTED)):
        return False
    if await live_processes(session):
        raise SetupError(
            "Servers or workers are using this database. Stop them first: "
            "they store messages in another way once the tables are distributed."
        )
    tables = [table.name for table in Base.metadata.sorted_tables if is_distributed(table)]
    links = (await session.execute(_LINKS, {"tables": tables})).all()
    try:
        for statement in _statements(tables, links):
            await session.execute(text(statement))
    except DBAPIError as error:
        raise SetupError(f"Nothing was changed. Citus said: {driver_error(error)}") from error
    return True
