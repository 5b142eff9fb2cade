from functools import cache
from pathlib import Path

from fastapi import APIRouter, HTTPException
from fastapi.responses import FileResponse

router = APIRouter(include_in_schema=False)

_BUILT = Path(__file__).with_name("static")
# The first step of each path that the dashboard's own router knows.
_PAGES = ("projects", "users", "status", "audit", "account")
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'"
)


async def page() -> FileResponse:
    headers = {
        "Content-Security-Policy": _POLICY,
        "Cross-Origin-Opener-Policy": "same-origin",
        "Referrer-Policy": "same-origin",
        "Cache-Control": "no-cache",
    }
    return FileResponse(_BUILT / "index.html", headers=headers)


for _path in ("/", "/projects/{rest:path}", *(f"/{name}" for name in _PAGES)):
    router.add_api_route(_path, page, methods=["GET", "HEAD"])


@cache
def _assets() -> dict[str, Path]:
    return {path.name: path for path in (_BUILT / "assets").iterdir()}


@router.get("/assets/{name}")
async def asset(name: str) -> FileResponse:
    """Each name holds a hash of the file, so it can be kept for good."""
    if name not in _assets():
        raise HTTPException(404)
    headers = {"Cache-Control": "public, max-age=31536000, immutable"}
    return FileResponse(_assets()[name], headers=headers)
