import pytest
from sqlalchemy.exc import DBAPIError

from app.database.engine import is_outage


@pytest.mark.parametrize(
    ("message", "outage"),
    [
        ("failure on connection marked as essential: worker:5432", True),
        ("could not commit transaction for shard 102143 on at least one active node", True),
        ("cache lookup failed for type 1", False),
    ],
)
async def test_citus_s_words_for_a_lost_worker_are_an_outage(bare_service, message, outage):
    raising = f"DO $$ BEGIN RAISE '{message}' USING ERRCODE = 'internal_error'; END $$"
    async with bare_service.runtime.db.autocommit() as connection:
        with pytest.raises(DBAPIError) as caught:
            await connection.exec_driver_sql(raising)
    assert is_outage(caught.value) is outage
