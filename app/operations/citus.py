"""Distributes the tables over a Citus cluster, by dataset.

A table whose primary key has the dataset is distributed by it. What those refer to is copied to
every node, as a reference table. The rest stays on the coordinator.
"""

from collections.abc import Iterator

from sqlalchemy import BigInteger, Connection, Index, MetaData, Table, UniqueConstraint, text

from app.database.models import Base
from app.database.sessions import WriteSession
from app.database.statements import advisory_lock
from app.kit.errors import SetupError

KEY = "dataset_id"
_REFERENCE = ("projects", "datasets")


def _is_distributed(table: Table) -> bool:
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
    if not _is_distributed(table):
        return
    unique: list[UniqueConstraint | Index] = [index for index in table.indexes if index.unique]
    unique += [key for key in table.constraints if isinstance(key, UniqueConstraint)]
    for key in unique:
        if KEY not in key.columns:
            yield f"{key.name} is unique without {KEY}"
    for column in table.columns:
        if column.identity and not isinstance(column.type, BigInteger):
            yield f"{column.name} is an identity that is not a bigint"


def _link_problems(table: Table) -> Iterator[str]:
    for link in table.foreign_key_constraints:
        target = link.referred_table
        pairs = {(element.parent.name, element.column.name) for element in link.elements}
        if _is_distributed(target) and not (_is_distributed(table) and (KEY, KEY) in pairs):
            yield f"{link.name} refers to a distributed table without matching {KEY}"
        on_every_node = _is_distributed(table) or table.name in _REFERENCE
        if on_every_node and not (_is_distributed(target) or target.name in _REFERENCE):
            yield f"{link.name} refers to a table that stays on the coordinator"
        rewrites = link.ondelete in ("SET NULL", "SET DEFAULT") or link.onupdate is not None
        if _is_distributed(table) and KEY in link.columns and rewrites:
            yield f"{link.name} could change a row's {KEY}"


def statements() -> list[str]:
    """Each table comes after those that it refers to."""
    first, *others = [table.name for table in Base.metadata.sorted_tables if _is_distributed(table)]
    return [
        "SET LOCAL citus.multi_shard_modify_mode = 'sequential'",
        *(f"SELECT create_reference_table('{name}')" for name in _REFERENCE),
        f"SELECT create_distributed_table('{first}', '{KEY}', colocate_with => 'none')",
        *(
            f"SELECT create_distributed_table('{name}', '{KEY}', colocate_with => '{first}')"
            for name in others
        ),
    ]


async def distribute(session: WriteSession) -> bool:
    """In one transaction. False if it had been done before."""
    await advisory_lock(session, "migrate")
    if not await session.scalar(text("SELECT to_regclass('pg_dist_partition') IS NOT NULL")):
        raise SetupError(
            "This database does not have Citus. Point DATABASE_URL at a coordinator, "
            "and run there: CREATE EXTENSION citus"
        )
    if problems := await (await session.connection()).run_sync(obstacles):
        raise SetupError("\n  ".join(["The tables cannot be distributed:", *problems]))
    done = text("SELECT 1 FROM pg_dist_partition WHERE logicalrelid = 'messages'::regclass")
    if await session.scalar(done):
        return False
    for statement in statements():
        await session.execute(text(statement))
    return True
