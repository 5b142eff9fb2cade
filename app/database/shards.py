"""Reads that go on while a node of a Citus cluster is down."""

import json
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, TypeVarTuple, cast
from uuid import UUID

from pydantic import TypeAdapter
from sqlalchemy import Select, column, select, text
from sqlalchemy.dialects.postgresql import asyncpg

from app.database.distribution import is_distributed
from app.database.models import Base
from app.database.nodes import LOST_CONNECTION, Node, NodeDown, Nodes
from app.database.sessions import Reader
from app.database.statements import AnySelect

_Columns = TypeVarTuple("_Columns")


def _query(sql: str, *columns: str) -> AnySelect:
    return select(text(sql).columns(*map(column, columns)).subquery())


_GROUPS = _query(
    """SELECT id, groupid FROM pg_dist_placement JOIN (
        SELECT id, get_shard_id_for_distribution_column('messages', id) AS shardid
        FROM unnest(CAST(:ids AS uuid[])) id
    ) placed USING (shardid)""",
    *("id", "groupid"),
)
# A row for each range of datasets, with the names of its tables' shards.
_SHARDS = _query(
    """SELECT nodename, nodeport, json_object_agg(name, shard_name(logicalrelid, shardid)) AS names
    FROM unnest(CAST(:tables AS text[])) name JOIN pg_dist_shard ON logicalrelid = name::regclass
    JOIN pg_dist_placement USING (shardid) JOIN pg_dist_node USING (groupid)
    WHERE noderole = 'primary' AND groupid <> ALL(CAST(:down AS int[]))
    GROUP BY nodename, nodeport, shardminvalue""",
    *("nodename", "nodeport", "names"),
)
# Citus's `run_command_on_shards` is made of this function, but cannot leave a node out.
_RUN = _query(
    "SELECT * FROM master_run_on_worker(:hosts, :ports, :commands, true)",
    *("node_name", "node_port", "success", "result"),
)


def nodes_down(reader: Reader) -> list[Node]:
    nodes: Nodes | None = reader.info.get("nodes")
    return nodes.down if nodes else []


async def unreachable(reader: Reader, dataset_ids: Sequence[UUID]) -> dict[UUID, Node]:
    """Those of the datasets that are on a node that is down. While all are up, it asks nothing."""
    if not (down := {node.group: node for node in nodes_down(reader)}):
        return {}
    groups = await reader.execute(_GROUPS, {"ids": list(dataset_ids)})
    return {dataset_id: down[group] for dataset_id, group in groups if group in down}


async def must_be_reachable(reader: Reader, *dataset_ids: UUID) -> None:
    if lost := await unreachable(reader, dataset_ids):
        raise NodeDown(*dict.fromkeys(lost.values()))


async def across_datasets(
    reader: Reader, statement: Select[*_Columns], values: Mapping[str, object] | None = None
) -> Sequence[tuple[*_Columns]]:
    """Run a SELECT that names no dataset, leaving out the datasets that cannot be reached.

    Citus fails such a statement if any node is down, so it is then run on each of the other shards.
    It must therefore read only distributed tables, and the caller must allow for an order, a limit
    or a group that holds for each shard and not for all of them.
    """
    if not (down := nodes_down(reader)):
        return cast(Sequence[tuple[*_Columns]], (await reader.execute(statement, values)).all())
    sql = _with_values(statement.params(**values or {}))
    tables = [
        name
        for name, table in Base.metadata.tables.items()
        if is_distributed(table) and re.search(rf"\b{name}\b", sql)
    ]
    shards = await reader.execute(_SHARDS, {"tables": tables, "down": [n.group for n in down]})
    by_node = defaultdict(list)
    for host, port, names in shards:
        by_node[host, port].append(names)
    if not by_node:
        return []
    hosts, ports = zip(*by_node, strict=True)
    commands = [_on_shards(sql, own) for own in by_node.values()]
    rows: list[list[object]] = []
    replies = await reader.execute(_RUN, {"hosts": hosts, "ports": ports, "commands": commands})
    for host, port, success, result in replies:
        if not success:
            lost = LOST_CONNECTION.search(result)
            raise NodeDown(f"{host}:{port}") if lost else RuntimeError(result)
        rows += [list(row.values()) for row in json.loads(result or "[]")]
    types: Any = tuple(each.type.python_type | None for each in statement.selected_columns)
    return TypeAdapter(list[tuple[types]]).validate_python(rows)


def _with_values(statement: AnySelect) -> str:
    dialect = asyncpg.dialect()  # type: ignore[no-untyped-call]
    return str(statement.compile(dialect=dialect, compile_kwargs={"literal_binds": True}))


def _on_shards(sql: str, shards: Sequence[Mapping[str, str]]) -> str:
    """A WITH clause with a table's name makes the statement read one shard in its place."""
    parts = []
    for names in shards:
        tables = (f"{table} AS NOT MATERIALIZED (TABLE {shard})" for table, shard in names.items())
        parts.append(f"(WITH {', '.join(tables)} SELECT * FROM ({sql}) part)")
    return f"SELECT json_agg(found) FROM ({' UNION ALL '.join(parts)}) found"
