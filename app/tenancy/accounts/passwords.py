"""Password hashes: scrypt, in passlib's format."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

from passlib.hash import scrypt
from passlib.utils import MAX_PASSWORD_SIZE

_scrypt = scrypt.using(rounds=15, block_size=8, parallelism=3)
# Each hash takes 32 MB, so a burst of logins waits in line instead of taking the memory.
_threads = ThreadPoolExecutor(2, "scrypt")


async def hash_password(password: str) -> str:
    return await asyncio.wrap_future(_threads.submit(_scrypt.hash, password))


async def verify_password(password: str, stored: str | None) -> bool:
    """With no stored hash it does the same work, so the time does not tell who exists."""
    if stored is None or len(password.encode()) > MAX_PASSWORD_SIZE:
        await hash_password("")
        return False
    return await asyncio.wrap_future(_threads.submit(_scrypt.verify, password, _as_passlib(stored)))


def _as_passlib(stored: str) -> str:
    """The first release wrote scrypt$N$r$p$salt$key. passlib's key is the start of that one."""
    if not stored.startswith("scrypt$"):
        return stored
    _, n, r, p, salt, key = stored.split("$")
    converted = scrypt(
        ident="$scrypt$",
        rounds=int(n).bit_length() - 1,
        block_size=int(r),
        parallelism=int(p),
        salt=bytes.fromhex(salt),
        checksum=bytes.fromhex(key)[: scrypt.checksum_size],
    )
    return str(converted.to_string())
