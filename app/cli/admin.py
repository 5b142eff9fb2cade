"""Commands that manage access and the database."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from app.config.settings import Settings
from app.database.migrate import prepare_database
from app.database.opening import open_database
from app.database.sessions import WriteSession
from app.kit.errors import BadRequest, SetupError
from app.kit.terminal import terminal
from app.operations import backup, citus
from app.tenancy.accounts import keys, operators
from app.tenancy.accounts.schemas import ApiKeyCreate
from app.tenancy.audit.service import local_actor, record
from app.tenancy.projects.service import project_named


@asynccontextmanager
async def _transaction(settings: Settings) -> AsyncIterator[WriteSession]:
    async with open_database(settings) as database:
        await prepare_database(database, migrate=settings.migrate_on_start)
        async with database.write() as session:
            yield session


async def create_key(settings: Settings, project: str | None, body: ApiKeyCreate) -> None:
    async with _transaction(settings) as session:
        body.project_id = (await project_named(session, project)).id
        created = await keys.create_key(session, body)
        await record(
            session,
            local_actor(),
            "create_api_key",
            project_id=body.project_id,
            dataset=body.dataset,
            details=keys.audit_details(created.api_key),
        )
    print(created.key)


async def reset_password(settings: Settings, username: str | None) -> None:
    username = username or settings.admin_username
    password = operators.random_password()
    async with _transaction(settings) as session:
        known = {user.username: user.id for user in await operators.list_operators(session)}
        if not known:
            raise BadRequest("There are no users yet. The first `memshelf serve` makes the admin.")
        if username not in known:
            raise BadRequest(f"There is no user {username!r}. The users are: {', '.join(known)}")
        await operators.set_password(session, known[username], password)
        await record(session, local_actor(), "reset_password", details={"username": username})
    terminal.print(f"The new password of {username}:")
    print(password)


async def migrate(settings: Settings) -> None:
    async with open_database(settings) as database:
        await prepare_database(database, migrate=True, may_share=True)
    print("The database schema is up to date.")


async def distribute(settings: Settings) -> None:
    async with _transaction(settings) as session:
        changed = await citus.distribute(session)
    print(f"The tables are {'now' if changed else 'already'} distributed by dataset.")


async def doctor(settings: Settings) -> None:
    from app.operations.doctor import examine

    failures = 0
    async for check in examine(settings):
        print(f"{check.level:5}{check.subject:16}{check.text}", flush=True)
        failures += check.level == "fail"
    if failures:
        raise SetupError(f"{failures} check(s) failed.")


def _contents(manifest: backup.Manifest) -> str:
    names = ("projects", "datasets", "messages", "facts", "notes", "documents", "records")
    return ", ".join(f"{name} {manifest.rows(name)}" for name in names)


async def back_up(settings: Settings, file: Path) -> None:
    async with open_database(settings) as database:
        manifest = await backup.back_up(database, file)
    print(f"Wrote {file} ({file.stat().st_size / 1e6:.1f} MB): {_contents(manifest)}.")


async def restore(settings: Settings, file: Path, *, replace: bool) -> None:
    async with open_database(settings) as database:
        manifest = await backup.restore(database, file, replace=replace)
        if settings.migrate_on_start:
            await prepare_database(database, migrate=True)
            async with database.write() as session:
                await record(
                    session, local_actor(), "restore", details={"takenAt": manifest.created_at}
                )
    if database.traits.distributed:
        print("The tables are on the coordinator. Run `memshelf distribute` again.")
    print(
        f"Restored the backup of {manifest.created_at:%Y-%m-%d %H:%M} UTC: {_contents(manifest)}."
    )
