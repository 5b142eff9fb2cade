"""Text that an earlier release stored gains the terms that it now has."""

from alembic.script import ScriptDirectory
from sqlalchemy import text

from app.database import migrate
from app.text.terms import term_hashes
from tests.support.service import Client, running_service


async def test_the_migration_queues_new_terms_for_stored_text(database):
    async with running_service(database.url, embedder="none") as service:
        api = await service.project()
        await api.tell("قابلت أحمد اليوم", "The service is in C#")
        other = f"{api.dataset}-other"
        await api.tell("The router uses A*.", dataset=other)
        await api.tell("هو مسؤول", "سافرت لإسبانيا")
        await service.sql("UPDATE messages SET terms = :old", old=term_hashes("stale"))
    async with database.write() as session:
        await session.execute(text("ALTER TABLE claims DROP COLUMN is_constraint"))
        await session.execute(text("UPDATE alembic_version SET version_num = '0002'"))
        await (await session.connection()).run_sync(migrate.upgrade, "0003")
        before = ScriptDirectory("migrations").get_revision("0018").down_revision
        await session.execute(text("UPDATE alembic_version SET version_num = :n"), {"n": before})
        await (await session.connection()).run_sync(migrate.upgrade, "0018")
        newest = {"revision": migrate.known_revisions()[0]}
        await session.execute(text("UPDATE alembic_version SET version_num = :revision"), newest)
    async with running_service(database.url, embedder="none") as service:
        later = Client(service, api.project_id, api.key)
        await later.flush(api.dataset)
        assert await later.found("احمد", dataset=api.dataset) == ["قابلت أحمد اليوم"]
        assert await later.found("C#", dataset=api.dataset) == ["The service is in C#"]
        await later.flush(other)
        assert await later.found("A*", dataset=other) == ["The router uses A*."]
        assert await later.found("مسئول", dataset=api.dataset) == ["هو مسؤول"]
        assert await later.found("اسبانيا", dataset=api.dataset) == ["سافرت لإسبانيا"]
