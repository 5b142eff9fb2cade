"""A browser's login: a cookie that scripts cannot read, and a token that other sites cannot."""

import hmac

from starlette.requests import Request
from starlette.responses import Response

from app.kit.errors import Forbidden
from app.tenancy.accounts.logins import LIFETIME
from app.tenancy.accounts.tokens import token_hash

COOKIE = "memshelf_login"
CSRF_HEADER = "X-CSRF-Token"


def csrf_token(login_token: str) -> str:
    return token_hash(f"csrf {login_token}")


def set_login_cookie(request: Request, response: Response, token: str) -> None:
    response.set_cookie(
        COOKIE,
        token,
        max_age=int(LIFETIME.total_seconds()),
        httponly=True,
        samesite="strict",
        # Behind a proxy that ends TLS, the page's own origin is what shows it.
        secure=request.url.scheme == "https"
        or request.headers.get("origin", "").startswith("https:"),
    )


def check_csrf(request: Request, login_token: str | None) -> None:
    """SameSite lets other ports and subdomains through, so a change also needs the header.

    Before there is a login any value will do, since a form on another site can send none.
    """
    given = request.headers.get(CSRF_HEADER, "")
    expected = csrf_token(login_token) if login_token else given
    if not given or not hmac.compare_digest(given.encode(), expected.encode()):
        raise Forbidden(f"The {CSRF_HEADER} header is missing or wrong", code="csrf")
