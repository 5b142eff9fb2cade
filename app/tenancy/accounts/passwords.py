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
    return await asyncio.wrap_future(_threads.submit(_scrypt.verify, password, stored))
