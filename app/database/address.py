"""Reads a Postgres URL as hosts hand them out, with the parameters of libpq, Prisma and JDBC."""

import os
import ssl
from dataclasses import dataclass, field
from functools import cache
from urllib.parse import parse_qsl, quote, urlencode

import asyncpg

_CONNECT_SECONDS = 3
# Options of other clients. The driver would send them to Postgres as settings.
_OF_OTHER_CLIENTS = frozenset({
    *("keepalives", "keepalives_idle", "keepalives_interval", "keepalives_count"),
    *("tcp_user_timeout", "fallback_application_name", "load_balance_hosts"),
    *("sslsni", "sslcompression", "gssencmode", "uselibpqcompat", "supa"),
    *("connection_limit", "pool_timeout", "socket_timeout", "statement_cache_size"),
    *("prepared_statement_cache_size", "prepareThreshold", "max_connection_lifetime"),
})  # fmt: skip


@dataclass(frozen=True)
class Address:
    # What is left for the driver to read.
    url: str = field(repr=False)
    connect_seconds: float
    schema: str | None
    names_pooler: bool
    tls: ssl.SSLContext | None

    @classmethod
    @cache
    def of(cls, url: str) -> "Address":
        place, _, query = url.partition("://")[2].partition("?")
        given = {name: value for name, value in parse_qsl(query) if name not in _OF_OTHER_CLIENTS}
        if mode := given.pop("ssl", None):
            given.setdefault("sslmode", {"true": "require", "false": "disable"}.get(mode, mode))
        tls = _verified_tls(given)
        timeout = given.pop("connect_timeout", "0")
        if not timeout.isdecimal():
            raise ValueError("connect_timeout must be a whole number of seconds")
        schemas = given.pop("schema", None), given.pop("currentSchema", None)
        pooler = given.pop("pgbouncer", "false") in ("true", "1")
        rest = f"?{urlencode(given, quote_via=quote)}" if given else ""
        seconds = int(timeout) or _CONNECT_SECONDS
        return cls(f"postgresql://{place}{rest}", seconds, schemas[0] or schemas[1], pooler, tls)

    async def connect(self, settings: dict[str, str], *, prepare: bool) -> asyncpg.Connection:
        """It has no time limit of its own."""
        try:
            return await asyncpg.connect(
                self.url,
                timeout=None,
                ssl=self.tls,
                statement_cache_size=100 if prepare else 0,
                server_settings={"application_name": "memshelf"} | settings,
            )
        except ssl.SSLCertVerificationError as error:
            raise ConnectionError(
                f"its certificate could not be verified ({error.verify_message}), so no password "
                "was sent. Name the server's authority with sslrootcert=FILE in the URL, and add "
                "sslmode=verify-ca if the certificate does not have this host's name."
            ) from error


def _verified_tls(given: dict[str, str]) -> ssl.SSLContext | None:
    """Takes out the parameters that the driver lacks. None leaves the rest to the driver."""
    is_strict = given.pop("sslaccept", None) == "strict"
    binding = given.pop("channelBinding", None) or os.getenv("PGCHANNELBINDING") or "prefer"
    binding = given.pop("channel_binding", binding)
    if binding not in ("require", "prefer", "disable"):
        raise ValueError("channel_binding must be require, prefer or disable")
    # The driver has no channel binding. A verified certificate also keeps an impostor out.
    if binding == "require" and given.get("sslmode") == "disable":
        raise ValueError("channel_binding=require needs TLS. Take out sslmode=disable")
    is_strict |= binding == "require" and given.get("sslmode") not in ("verify-ca", "verify-full")
    if not (is_strict or given.get("sslrootcert") == "system"):
        return None
    # As in libpq, the system's authorities come with a check of the host's name.
    tls = ssl.create_default_context()
    if (own := given.pop("sslrootcert", os.getenv("PGSSLROOTCERT") or "system")) != "system":
        tls.load_verify_locations(own)
    if "sslcert" in given:
        tls.load_cert_chain(given["sslcert"], given.get("sslkey"), given.get("sslpassword"))
    return tls
