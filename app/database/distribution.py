"""Puts tables on a Citus cluster, by dataset.

A table whose primary key has the dataset is distributed by it. The rest stays on the coordinator,
as plain tables. None is a reference table, since Citus turns a lock on one row of those into a
lock on all of them.
"""

from collections.abc import Iterator, Sequence

from sqlalchemy import Connection, Table, text

from app.database.models import Base
from app.database.probing import HAS_CITUS, IS_DISTRIBUTED

KEY = "dataset_id"
# A transaction that links distributed tables must reach each node by one connection throughout.
ONE_CONNECTION = "SET LOCAL citus.multi_shard_modify_mode = 'sequential'"
_STATES = text("""
    SELECT name,
        to_regclass(name) IN (SELECT logicalrelid FROM pg_dist_partition WHERE partmethod = 'h')
    FROM unnest(CAST(:tables AS text[])) name WHERE to_regclass(name) IS NOT NULL
""")
_LINKS = text("""
    SELECT conrelid::regclass::text, quote_ident(conname), pg_get_constraintdef(oid),
        confrelid::regclass::text
    FROM pg_constraint WHERE contype = 'f' AND conrelid = ANY(CAST(:tables AS text[])::regclass[])
""")


def is_distributed(table: Table) -> bool:
    return KEY in table.primary_key.columns


def distribute_tables(connection: Connection) -> None:
    """Those that are not distributed yet, beside those that are."""
    wanted = [table.name for table in Base.metadata.sorted_tables if is_distributed(table)]
    done: dict[str, bool] = dict(connection.execute(_STATES, {"tables": wanted}).all())
    tables = [table for table in wanted if table in done]
    if local := [table for table in tables if not done[table]]:
        links = connection.execute(_LINKS, {"tables": local}).all()
        for statement in _statements(tables, local, links):
            connection.execute(text(statement))


def is_on_cluster(connection: Connection) -> bool:
    return bool(connection.scalar(text(HAS_CITUS)) and connection.scalar(text(IS_DISTRIBUTED)))


def _statements(
    tables: Sequence[str], local: Sequence[str], links: Sequence[Sequence[str]]
) -> Iterator[str]:
    """Citus refuses a foreign key between a distributed table and a local one, so all are taken
    off first. Those to `datasets` are not put back: a trigger erases in their place."""
    yield ONE_CONNECTION
    for table, name, *_ in links:
        yield f"ALTER TABLE {table} DROP CONSTRAINT {name}"
    first = next((table for table in tables if table not in local), local[0])
    for table in local:
        beside = "none" if table == first else first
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
    yield "DROP TRIGGER IF EXISTS erase_rows ON datasets"
    yield (
        "CREATE TRIGGER erase_rows AFTER DELETE ON datasets "
        "FOR EACH ROW EXECUTE FUNCTION erase_dataset_rows()"
    )
    yield "SET LOCAL citus.enable_ddl_propagation = on"
