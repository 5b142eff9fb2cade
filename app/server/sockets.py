"""The sockets that a server listens on."""

import errno
import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from app.kit.errors import SetupError

BACKLOG = 2048


def start_accepting(sockets: list[socket.socket]) -> None:
    for listener in sockets:
        listener.listen(BACKLOG)


@contextmanager
def bound(host: str, port: int) -> Iterator[list[socket.socket]]:
    """A socket for each address of the host, as "localhost" has both IPv4 and IPv6."""
    try:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
    except (socket.gaierror, UnicodeError) as error:
        raise SetupError(f"HOST: cannot resolve {host!r}. Use localhost or 0.0.0.0.") from error
    with ExitStack() as stack:
        sockets: list[socket.socket] = []
        failure = None
        for family, kind, protocol, _, address in sorted(set(found)):
            try:
                listener = stack.enter_context(socket.socket(family, kind, protocol))
                listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
                listener.bind((address[0], port))
            except OSError as error:
                if error.errno == errno.EADDRINUSE:
                    raise SetupError(
                        f"Port {port} is already in use. Stop the program that has it, "
                        "or choose another with PORT or --port."
                    ) from error
                failure = error  # such as IPv6 being switched off
            else:
                sockets.append(listener)
                port = listener.getsockname()[1]
        if not sockets:
            raise SetupError(f"Cannot listen on {host}:{port}: {failure}. Check HOST and PORT.")
        yield sockets
