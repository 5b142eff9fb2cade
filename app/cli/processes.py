"""Runs `memshelf serve` as one process, or as several that share its port.

With several, this one only watches over them, and loads neither a model nor the application.
Jobs then run in processes of their own, so that parsing never holds a request's interpreter.
"""

import logging
import multiprocessing
import os
import signal
import socket
import sys
import threading
from collections.abc import Callable
from functools import partial
from multiprocessing import resource_tracker
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from tempfile import TemporaryDirectory

from prometheus_client.multiprocess import mark_process_dead

from app.cli.running import errors_reported, run
from app.cli.settings import start_log
from app.config.settings import Settings
from app.kit import tracing
from app.kit.metrics import SHARED_FOLDER
from app.server.sockets import bound

log = logging.getLogger(__name__)

# A worker runs its models on threads, and so uses more than one core.
_SERVERS_PER_WORKER = 3
_LOOK_SECONDS = 1

_spawning = multiprocessing.get_context("spawn")
_show = partial(print, flush=True)


def serve_in_processes(settings: Settings) -> None:
    # The port comes first: a start that cannot succeed must not use up the one-time printout.
    with bound(settings.host, settings.port) as sockets:
        if settings.processes == 1:
            _serve(settings, sockets, _show)
            return
        with TemporaryDirectory(prefix="memshelf-metrics-") as folder:
            os.environ[SHARED_FOLDER] = folder
            _Supervisor(settings, sockets).run()


class _Supervisor:
    def __init__(self, settings: Settings, sockets: list[socket.socket]) -> None:
        self._settings = settings
        self._sockets = sockets
        self._stopping = threading.Event()
        self._children: dict[BaseProcess, Callable[[], None]] = {}

    def run(self) -> None:
        for number in (signal.SIGINT, signal.SIGTERM):
            # Setting the event here could wait for a lock that the interrupted code holds.
            signal.signal(number, lambda *_: threading.Thread(target=self._stopping.set).start())
        try:
            self._start_all()
            while not self._stopping.wait(_LOOK_SECONDS):
                self._replace_the_dead()
        finally:
            for listener in self._sockets:
                listener.close()
            for child in self._children:
                child.terminate()
            for child in self._children:
                child.join()

    def _start_all(self) -> None:
        """The first starts alone, so that a download, a migration or an error comes once."""
        settings = self._settings
        server = partial(_serve, settings.model_copy(update={"workers": 0}), self._sockets)
        quiet_server = partial(server, _withhold)
        receiving, sending = _spawning.Pipe(duplex=False)
        with sending:
            self._start(partial(server, partial(_send, sending)), again=quiet_server)
        with receiving:
            while not receiving.poll(_LOOK_SECONDS):
                if self._stopping.is_set():
                    return
            try:
                _show(receiving.recv())
            except EOFError:  # it has said why
                sys.exit(0 if self._stopping.wait(_LOOK_SECONDS / 10) else 1)
        workers = max(1, settings.processes // _SERVERS_PER_WORKER) if settings.workers else 0
        for job in [quiet_server] * (settings.processes - 1) + [partial(work, settings)] * workers:
            self._start(job, again=job)

    def _start(self, job: Callable[[], None], *, again: Callable[[], None]) -> None:
        child = _spawning.Process(target=_as_child, args=(self._settings, job))
        # The child inherits the mask, so Ctrl-C is ours alone and cannot break into its imports.
        resource_tracker.ensure_running()  # or starting it would undo the mask
        before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        child.start()
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
        self._children[child] = again

    def _replace_the_dead(self) -> None:
        for child in [each for each in self._children if not each.is_alive()]:
            log.warning(
                "Process %s ended with %s, and is being replaced", child.pid, child.exitcode
            )
            mark_process_dead(child.pid)  # type: ignore[no-untyped-call]
            job = self._children.pop(child)
            self._start(job, again=job)


def _as_child(settings: Settings, job: Callable[[], None]) -> None:
    def stop_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os.kill(os.getpid(), signal.SIGTERM)

    start_log(settings, "service")
    threading.Thread(target=stop_with_parent, daemon=True).start()
    with errors_reported():
        job()


def _serve(
    settings: Settings, sockets: list[socket.socket], on_ready: Callable[[str], None]
) -> None:
    from app.cli.recalling import answering_commands
    from app.server import serving

    with tracing.exporting():
        run(serving.serve(settings, sockets, on_ready, answering_commands))


def work(settings: Settings, port: int | None = None) -> None:
    from app.server import serving

    with tracing.exporting():
        run(serving.work(settings, port))


def _send(pipe: Connection, banner: str) -> None:
    with pipe:
        pipe.send(banner)


def _withhold(_banner: str) -> None:
    """The first server's has been shown."""
