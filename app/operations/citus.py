"""Checks that a database can be distributed over a Citus cluster, and distributes it."""

from collections.abc import Iterator

from sqlalchemy import Connection, Index, MetaData, Table, UniqueConstraint, text
from sqlalchemy.exc import DBAPIError

from app.database.distribution import KEY, distribute_tables, is_distributed
from app.database.engine import driver_error
from app.database.migrate import lock_schema
from app.database.models import Base, Dataset
from app.database.probing import HAS_CITUS, IS_DISTRIBUTED
from app.database.sessions import WriteSession
from app.kit.errors import SetupError
from app.operations.presence import live_processes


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
    try:
        await (await session.connection()).run_sync(distribute_tables)
    except DBAPIError as error:
        raise SetupError(f"Nothing was changed. Citus said: {driver_error(error)}") from error
    return True
