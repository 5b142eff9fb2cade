from contextlib import asynccontextmanager

import pytest
from sqlalchemy.exc import DBAPIError

from app.database.engine import is_outage
from app.database.failures import explained
from app.database.migrate import prepare_database
from benchmarks.database import fetch
from tests.support.outage import assert_outage_is_contained

# Citus's catalogs and functions, for two nodes with two shards each. A shard is a view.
STAND_IN = """
CREATE TABLE pg_dist_partition AS SELECT 'messages'::regclass logicalrelid, 'h' partmethod;
CREATE TABLE pg_dist_node AS SELECT n groupid, 'node' nodename, n nodeport, 'primary' noderole,
    true is_up FROM generate_series(1, 2) n;
CREATE TABLE pg_dist_placement AS SELECT n shardid, 1 + n % 2 groupid FROM generate_series(0, 3) n;
CREATE TABLE pg_dist_shard AS SELECT name::regclass logicalrelid, shardid, shardid shardminvalue
    FROM pg_dist_placement, unnest(
        '{jobs,threads,episodes,messages,notes,facts,entities,document_passages,idempotency_keys}'::text[]
    ) name;
CREATE FUNCTION get_shard_id_for_distribution_column(text, uuid) RETURNS int
    RETURN get_byte(uuid_send($2), 15) % 4;
CREATE FUNCTION shard_name(regclass, int) RETURNS text RETURN format('%s_%s', $1, $2);
CREATE FUNCTION citus_check_connection_to_node(text, int) RETURNS bool
    RETURN (SELECT is_up FROM pg_dist_node WHERE nodeport = $2);
CREATE FUNCTION master_run_on_worker(text[], int[], text[], bool)
    RETURNS TABLE (node_name text, node_port int, success bool, result text) LANGUAGE plpgsql AS $$
    BEGIN FOR i IN 1..cardinality($1) LOOP
        node_name := $1[i]; node_port := $2[i]; success := true;
        EXECUTE $3[i] INTO result; RETURN NEXT;
    END LOOP; END $$;
DO $$ DECLARE s record; BEGIN FOR s IN TABLE pg_dist_shard LOOP EXECUTE format(
    'CREATE VIEW %s_%s AS SELECT * FROM %1$s
    WHERE get_shard_id_for_distribution_column(current_user, dataset_id) = %2$s',
    s.logicalrelid, s.shardid
); END LOOP; END $$
"""


@pytest.mark.parametrize(
    ("message", "outage"),
    [
        ("failure on connection marked as essential: worker:5432", True),
        ("could not commit transaction for shard 102143 on at least one active node", True),
        ("SSL error: unexpected eof while reading", True),
        ("server closed the connection unexpectedly", True),
        ("cache lookup failed for type 1", False),
    ],
)
async def test_citus_s_words_for_a_lost_worker_are_an_outage(bare_service, message, outage):
    raising = f"DO $$ BEGIN RAISE '{message}' USING ERRCODE = 'internal_error'; END $$"
    async with bare_service.runtime.db.autocommit() as connection:
        with pytest.raises(DBAPIError) as caught:
            await connection.exec_driver_sql(raising)
    assert is_outage(caught.value) is outage
    assert ("worker:5432" in str(explained(caught.value))) is ("worker:5432" in message)


async def test_the_other_node_s_datasets_work_on_a_stand_in_for_citus(database, caplog):
    await prepare_database(database, migrate=True)
    connection = await database.connect()
    await connection.execute(STAND_IN)
    await connection.close()

    @asynccontextmanager
    async def stopped(port):
        await fetch(database.url, f"UPDATE pg_dist_node SET is_up = nodeport <> {port}")
        yield f"node:{port}", lambda: fetch(database.url, "UPDATE pg_dist_node SET is_up = true")

    await assert_outage_is_contained(database.url, stopped, caplog)
