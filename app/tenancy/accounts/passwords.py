"""Password hashes, in the form scrypt$N$r$p$salt$key."""

import asyncio
import hashlib
import hmac
import secrets
from concurrent.futures import ThreadPoolExecutor

_COST = (32768, 8, 3)
# Each hash takes 32 MB, so a burst of logins waits in line instead of taking the memory.
_threads = ThreadPoolExecutor(2, "scrypt")


async def _derive(password: str, salt: bytes, n: int, r: int, p: int) -> str:
    secret = password.encode(errors="surrogatepass")
    key = await asyncio.get_running_loop().run_in_executor(
        _threads, lambda: hashlib.scrypt(secret, salt=salt, n=n, r=r, p=p, maxmem=256 * n * r)
    )
    return f"scrypt${n}${r}${p}${salt.hex()}${key.hex()}"


async def hash_password(password: str) -> str:
    return await _derive(password, secrets.token_bytes(16), *_COST)


async def verify_password(password: str, stored: str | None) -> bool:
    """With no stored hash it does the same work, so the time does not tell who exists."""
    if stored is None:
        await hash_password(password)
        return False
    _, n, r, p, salt, _ = stored.split("$")
    derived = await _derive(password, bytes.fromhex(salt), int(n), int(r), int(p))
    return hmac.compare_digest(derived, stored)
