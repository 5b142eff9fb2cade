"""URLs as hosts hand them out, and databases that are not ours alone."""

import asyncio
import ssl
import subprocess
from contextlib import closing, suppress

import asyncpg
import pytest

from app.config.settings import Settings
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


async def test_channel_binding_sends_nothing_to_a_server_that_is_not_verified(tmp_path):
    key, certificate, greeted = tmp_path / "key", tmp_path / "certificate", []
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=db"
    names = ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate]
    subprocess.run([*request.split(), *names], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)

    async def serve(reader, writer):
        with closing(writer), suppress(OSError):
            await reader.readexactly(8)
            writer.write(b"S")
            await writer.start_tls(tls)
            greeted.append(await reader.read(1000))

    async with await asyncio.start_server(serve, "127.0.0.1", 0) as server:
        port = server.sockets[0].getsockname()[1]
        url = f"postgres://ana:p@127.0.0.1:{port}/d?channel_binding=require"
        for mode in ("", "&sslmode=require", "&sslmode=prefer", "&sslrootcert=system"):
            with pytest.raises(SetupError, match="sslrootcert=FILE"):
                await opened(url + mode).__aenter__()
        with pytest.raises(SetupError, match="Take out sslmode=disable"):
            await opened(f"{url}&sslmode=disable").__aenter__()
        assert not any(greeted)
        with pytest.raises(SetupError):  # it hangs up after the greeting
            await opened(f"{url}&sslrootcert={certificate}").__aenter__()
        assert b"ana" in greeted[-1]


async def test_another_program_s_database_gets_our_tables_only_on_purpose(new_plain_database):
    url = await new_plain_database()
    await execute(url, "CREATE TABLE invoices ()")
    with pytest.raises(SetupError, match=r"\(invoices\).*memshelf migrate"):
        await opened(url).__aenter__()
    assert await execute(url, "SELECT count(*) FROM pg_tables WHERE schemaname = 'public'") == 1
    for options in ({"may_share": True}, {}):
        async with opened(url, **options) as runtime:
            assert await runtime.db.is_up()
