"""What happens to every request around routing: its id, credentials, body, errors and record."""

import asyncio
import logging
import re
import time
from urllib.parse import unquote
from uuid import UUID, uuid4

from starlette.datastructures import MutableHeaders
from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from structlog.contextvars import bound_contextvars

from app.kit.admission import AdmissionControl
from app.kit.errors import TooLarge, Unavailable
from app.kit.slots import current_tenant
from app.runtime import Actor, Runtime
from app.server.credentials import authenticate, credential_for
from app.server.mem0.errors import error_response, is_mem0
from app.server.recording import audit_request, describe_request, note_request, request_span
from app.tenancy.accounts.cookies import COOKIE
from app.tenancy.accounts.tokens import token_hash
from app.text.cleaning import clean_text

log = logging.getLogger(__name__)

MAX_BODY_BYTES = 2**20
# A client that takes nothing of a streamed reply for this long has left.
STALL_SECONDS = 30

# These routes stream their bodies to disk, under limits of their own.
_MEMORY = "(?:/dashboard(?:/projects/[^/]+)?)?/v1/memory"
_UPLOAD = re.compile(
    rf"POST {_MEMORY}/recall/datasets/[^/]+/import"
    rf"|PUT {_MEMORY}/documents/datasets/[^/]+/documents/.+"
)
# Too short for a key, so one that is sent in this header by mistake stays out of the log.
_REQUEST_ID = re.compile(r"[A-Za-z0-9_.-]{1,64}")
_CLIENT_LEFT = 499
_MAX_CREDENTIALS = 10_000


class Gate:
    def __init__(self, app: ASGIApp, runtime: Runtime) -> None:
        self._app = app
        self._runtime = runtime
        self._admission = AdmissionControl(max(runtime.settings.pool_size, 8))
        # Whose each credential was when last used, so that a flood waits before it is looked up.
        self._tenants: dict[str, UUID] = {}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        scope["path"] = _routing_path(scope["raw_path"])
        if is_mem0(scope["path"]):  # its paths end in a slash, which Mem0 lets a caller leave out
            scope["path"] = scope["path"].removesuffix("/") + "/"
        request = Request(scope)
        given = request.headers.get("x-request-id", "")
        request_id = request.state.request_id = (
            given if _REQUEST_ID.fullmatch(given) else uuid4().hex
        )
        address = clean_text(request.client.host)[:100] if request.client else None
        request.state.actor = Actor("anonymous", address=address, request_id=request_id)
        status: int | None = None

        async def send_recorded(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                await audit_request(self._runtime, request, message["status"])
                message["headers"] = [
                    *message["headers"],
                    (b"x-request-id", request_id.encode()),
                    (b"x-content-type-options", b"nosniff"),
                ]
            if not message.get("more_body"):
                return await send(message)
            try:
                async with asyncio.timeout(STALL_SECONDS):
                    await send(message)
            except TimeoutError:
                log.warning("A client stopped reading its reply, and was dropped")
                raise ClientDisconnect from None

        started = time.perf_counter()
        with bound_contextvars(requestId=request_id), request_span(request) as span:
            try:
                await self._admit(request, receive, send_recorded)
            except ClientDisconnect:
                return None
            except asyncio.CancelledError:
                if status is not None or not self._runtime.draining.is_set():
                    raise
                stopping = Unavailable("The server stopped before this request was finished")
                await error_response(scope, stopping)(scope, receive, send_recorded)
            except Exception as error:
                if status is not None:
                    raise
                await error_response(scope, error)(scope, receive, send_recorded)
            finally:
                note_request(request, status or _CLIENT_LEFT, time.perf_counter() - started)
                describe_request(span, request, status or _CLIENT_LEFT)

    async def _admit(self, request: Request, receive: Receive, send: Send) -> None:
        credential = request.headers.get("authorization") or request.cookies.get(COOKIE)
        if not credential_for(request.scope["path"]):
            # Probes get connections of their own, so that no flood makes the process look down.
            current_tenant.set("probes" if request.method == "GET" else "anonymous")
            await self._serve(request, receive, send)
            return
        digest = token_hash(credential or "")
        current_tenant.set(self._tenants.get(digest, digest))
        async with self._admission.turn():
            await authenticate(self._runtime, request)
            state = request.scope["state"]
            tenant = state["caller"].project_id if "caller" in state else state["actor"].id
            if len(self._tenants) > _MAX_CREDENTIALS:
                self._tenants.clear()
            self._tenants[digest] = tenant
            current_tenant.set(tenant)
            await self._serve(request, receive, send)

    async def _serve(self, request: Request, receive: Receive, send: Send) -> None:
        if not _UPLOAD.fullmatch(f"{request.method} {request.scope['path']}"):
            receive = await _buffer_body(request.scope, receive)
        await self._app(request.scope, receive, send)


def _routing_path(raw_path: bytes) -> str:
    """Decode each segment, but leave "/" and "%" escaped so that a name stays one segment."""
    path = raw_path.decode("latin-1")
    if "%" not in path:
        return path
    segments = (unquote(segment, errors="surrogateescape") for segment in path.split("/"))
    return "/".join(segment.replace("%", "%25").replace("/", "%2F") for segment in segments)


async def _buffer_body(scope: Scope, receive: Receive) -> Receive:
    """Read the body up to the cap. A missing one is {}, and any is taken to be JSON."""
    headers = MutableHeaders(scope=scope)
    too_large = TooLarge(f"The request body is larger than {MAX_BODY_BYTES} bytes")
    if int(headers.get("content-length", 0)) > MAX_BODY_BYTES:
        raise too_large
    body = bytearray()
    more = True
    while more:
        message = await receive()
        if message["type"] == "http.disconnect":
            raise ClientDisconnect
        body += message.get("body", b"")
        more = message.get("more_body", False)
        if len(body) > MAX_BODY_BYTES:
            raise too_large
    headers["content-type"] = "application/json"
    unread: list[Message] = [{"type": "http.request", "body": bytes(body) or b"{}"}]

    async def replay() -> Message:
        return unread.pop() if unread else await receive()

    return replay
