import pytest
from sqlalchemy import delete, insert, select, text, update

from app.database.models import Project
from app.database.sessions import ReadOnlyViolation

RENAME = update(Project).values(name="changed")
WRITES = {
    "insert": insert(Project).values(name="changed"),
    "update": RENAME,
    "delete": delete(Project),
    "text": text("UPDATE projects SET name = 'changed'"),
}
each_reader = pytest.mark.parametrize("reader", ["read", "snapshot"])


@pytest.fixture
async def db(database):
    async with database.write() as session:
        await (await session.connection()).run_sync(Project.__table__.create)
        session.add(Project(name="kept"))
    return database


async def names(session):
    return (await session.scalars(select(Project.name))).all()


@each_reader
@pytest.mark.parametrize("write", WRITES)
async def test_a_reader_refuses_a_statement_that_writes(db, reader, write):
    async with getattr(db, reader)() as session:
        with pytest.raises(ReadOnlyViolation):
            await session.execute(WRITES[write])
        assert await names(session) == ["kept"]


@each_reader
async def test_a_reader_refuses_to_flush_a_changed_row(db, reader):
    async with getattr(db, reader)() as session:
        (await session.scalar(select(Project))).name = "changed"
        # The next query flushes first.
        with pytest.raises(ReadOnlyViolation):
            await names(session)
    async with db.read() as session:
        assert await names(session) == ["kept"]


@pytest.mark.parametrize(("reader", "seen"), [("read", "changed"), ("snapshot", "kept")])
async def test_a_read_sees_a_later_commit_and_a_snapshot_does_not(db, reader, seen):
    async with getattr(db, reader)() as session:
        assert await names(session) == ["kept"]
        async with db.write() as writer:
            await writer.execute(RENAME)
        assert await names(session) == [seen]
