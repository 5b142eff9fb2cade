"""URLs as hosts hand them out, and databases that are not ours alone."""

import ssl

import asyncpg
import pytest

from app.config.settings import Settings
from app.database.address import Address
from app.kit.errors import SetupError
from app.runtime import open_runtime
from tests.support.service import running_service


async def execute(url, statement):
    connection = await asyncpg.connect(url)
    try:
        return await connection.fetchval(statement)
    finally:
        await connection.close()


def opened(url, **options):
    return open_runtime(Settings(_env_file=None, DATABASE_URL=url, embedder="none"), **options)


async def test_other_clients_parameters_and_a_schema_of_its_own(new_plain_database):
    url = await new_plain_database()
    await execute(url, "CREATE SCHEMA extensions")
    await execute(url, "CREATE EXTENSION vector SCHEMA extensions")
    await execute(url, "CREATE TABLE invoices ()")
    given = "&connect_timeout=10&channel_binding=prefer&connection_limit=1&schema=My%20Memory"
    async with running_service(url + given) as service:
        api = await service.project()
        await api.tell("I moved to Oslo")
        assert await api.found("Which Norwegian city?")
    assert await execute(url, 'SELECT count(*) FROM "My Memory".messages') == 1
    assert await execute(url, "SELECT to_regclass('public.messages')") is None


async def test_a_url_may_say_that_it_is_a_pooler_s(new_plain_database):
    url = await new_plain_database()
    async with opened(f"{url}&pgbouncer=true") as runtime:
        assert runtime.db.behind_pooler
    with pytest.raises(SetupError, match="ALTER ROLE memshelf SET search_path"):
        await opened(f"{url}&pgbouncer=true&schema=other").__aenter__()


async def test_an_unknown_parameter_is_named(new_plain_database):
    with pytest.raises(SetupError, match=r"(?s)colour.*Take it out"):
        await opened(await new_plain_database() + "&colour=red").__aenter__()


def test_what_a_url_asks_of_tls_is_not_weakened_in_silence(caplog):
    checked = Address.of("postgres://u:p@db.example/d?sslrootcert=system&channel_binding=require")
    assert (checked.tls.verify_mode, checked.tls.check_hostname) == (ssl.CERT_REQUIRED, True)
    assert not caplog.records
    bound = Address.of("postgresql+asyncpg://u:p@db.example/d?channel_binding=require")
    assert bound.url == "postgresql://u:p@db.example/d?sslmode=require"
    assert "channel binding" in caplog.text


async def test_another_program_s_database_gets_our_tables_only_on_purpose(new_plain_database):
    url = await new_plain_database()
    await execute(url, "CREATE TABLE invoices ()")
    with pytest.raises(SetupError, match=r"\(invoices\).*memshelf migrate"):
        await opened(url).__aenter__()
    assert await execute(url, "SELECT count(*) FROM pg_tables WHERE schemaname = 'public'") == 1
    for options in ({"may_share": True}, {}):
        async with opened(url, **options) as runtime:
            assert await runtime.db.is_up()
