"""The embedded Postgres: the first process that needs it starts it, and the last stops it."""

import asyncio
import fcntl
import logging
import os
import pwd
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from pathlib import Path
from urllib.parse import quote

import psutil

from app.config.settings import Settings
from app.database.binaries import postgres_bin
from app.kit.downloads import exclusive_lock
from app.kit.errors import SetupError

log = logging.getLogger(__name__)

_START_SECONDS = 300
# A socket's whole path must fit in about 100 bytes.
_MAX_SOCKET_FOLDER = 85
_OPTIONS = {
    "listen_addresses": "",
    "port": "5432",
    "unix_socket_permissions": "0700",
    "jit": "off",
    # Room for the pools of a process on each core, and of their workers.
    "max_connections": str(80 + 20 * (os.cpu_count() or 1)),
    # The default would copy users' text into the log beside an error.
    "log_error_verbosity": "terse",
    "log_checkpoints": "off",
}


@asynccontextmanager
async def embedded_postgres(settings: Settings) -> AsyncIterator[str]:
    """Yield the URL of the Postgres that serves the data folder."""
    home = settings.data_dir
    try:
        home.mkdir(parents=True, exist_ok=True, mode=0o700)
        in_use = (home / "in-use.lock").open("a")
    except OSError as error:
        raise SetupError(
            f"Cannot write to the data folder {home}: {error.strerror}. "
            "Set MEMSHELF_DATA_DIR to a folder that you own."
        ) from error
    with in_use:
        cluster = Cluster(home, await postgres_bin(settings))
        try:
            async with exclusive_lock(home / "control.lock"):
                # Every release takes this shared flock, which filelock does not offer.
                fcntl.flock(in_use, fcntl.LOCK_SH)
                sockets = await cluster.start()
            keeper = asyncio.create_task(_keep_running(cluster, home))
            try:
                yield f"postgresql://memshelf@/postgres?sslmode=disable&port=5432&host={quote(str(sockets))}"
            finally:
                keeper.cancel()
                await asyncio.gather(keeper, return_exceptions=True)
        finally:
            async with exclusive_lock(home / "control.lock"):
                with suppress(BlockingIOError):
                    fcntl.flock(in_use, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    await cluster.stop()
                fcntl.flock(in_use, fcntl.LOCK_UN)


async def _keep_running(cluster: "Cluster", home: Path) -> None:
    while True:
        await asyncio.sleep(1)
        if not cluster.postmaster():
            log.warning("The embedded Postgres has stopped, and is being started again")
            try:
                async with exclusive_lock(home / "control.lock"):
                    await cluster.start()
            except (SetupError, OSError) as error:
                log.error("%s", error)


class Cluster:
    def __init__(self, home: Path, programs: Path) -> None:
        self._data = home / "postgres"
        self._log = home / "postgres.log"
        self._programs = programs
        # Postgres refuses to run as root.
        self._owner = pwd.getpwnam("nobody") if os.geteuid() == 0 else None
        self._child: subprocess.Popen[bytes] | None = None
        self._sockets: Path | None = None

    async def start(self) -> Path:
        """Return the socket's folder once Postgres accepts connections."""
        if not self._data.exists() and self._sockets is None:
            await self._create()
        deadline = time.monotonic() + _START_SECONDS
        launches = 0
        while time.monotonic() < deadline:
            if self.postmaster():
                lines = self._pid_lines()
                if len(lines) > 7 and lines[7].strip() == "ready":
                    self._sockets = self._socket_folder(lines[4])
                    return self._sockets
            elif self._child is None or self._child.poll() is not None:
                # The backends of a killed Postgres take a moment to let go of the folder.
                if launches == 4:
                    break
                await asyncio.sleep(0.5 * launches)
                launches += 1
                self._launch()
            await asyncio.sleep(0.02)
        raise self._failure("did not start")

    async def stop(self) -> None:
        if postmaster := self.postmaster():
            sockets = self._socket_folder(self._pid_lines()[4])
            postmaster.send_signal(2)  # SIGINT: the fast, clean shutdown
            while self.postmaster():
                await asyncio.sleep(0.02)
            if sockets != self._data:
                with suppress(OSError):
                    sockets.rmdir()
        if self._child:
            self._child.terminate()
            self._child.wait()

    def _pid_lines(self) -> list[str]:
        try:
            return (self._data / "postmaster.pid").read_text().splitlines()
        except FileNotFoundError:
            return []

    def postmaster(self) -> psutil.Process | None:
        """The live Postgres of this folder. After a crash its pid may be anyone's."""
        with suppress(psutil.Error, ValueError, IndexError):
            lines = self._pid_lines()
            process = psutil.Process(int(lines[0]))
            if process.name() != "postgres" or process.status() == psutil.STATUS_ZOMBIE:
                return None
            with suppress(psutil.AccessDenied):
                if Path(process.cwd()) != self._data.resolve():
                    return None
            return process if len(lines) > 4 else None
        return None

    def _socket_folder(self, recorded: str) -> Path:
        return self._data if recorded.startswith("/proc/") else Path(recorded)

    async def _create(self) -> None:
        # Made under another name, so that a folder left half made is never taken for data.
        draft = self._data.with_name("postgres.new")
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir(mode=0o700)
        self._hand_over(draft)
        options = ["--username=memshelf", "--auth=trust", "--encoding=UTF8", "--no-locale"]
        with self._opened(draft) as (path, descriptor):
            initdb = self._run("initdb", ["-D", path, *options], descriptor)
        if await asyncio.to_thread(initdb.wait):
            raise self._failure("could not create its data folder")
        draft.rename(self._data)

    def _launch(self) -> None:
        (self._data / "postmaster.pid").unlink(missing_ok=True)
        (self._data / ".s.PGSQL.5432.lock").unlink(missing_ok=True)
        self._hand_over(self._data)
        with self._opened(self._data) as (path, descriptor):
            sockets = path
            if len(os.fsencode(self._data)) > _MAX_SOCKET_FOLDER or "," in str(self._data):
                # Started again, it must be found where its clients last saw it.
                sockets = str(self._sockets or tempfile.mkdtemp(prefix="memshelf-", dir="/tmp"))
                Path(sockets, ".s.PGSQL.5432.lock").unlink(missing_ok=True)
                self._hand_over(Path(sockets))
            options = _OPTIONS | {"unix_socket_directories": f'"{sockets}"'}
            arguments = [f"--{name}={value}" for name, value in options.items()]
            self._child = self._run("postgres", ["-D", path, *arguments], descriptor)

    def _hand_over(self, folder: Path) -> None:
        """Under root, give the folder to the user that Postgres runs as."""
        if self._owner and folder.stat().st_uid != self._owner.pw_uid:
            for path in [*folder.rglob("*"), folder]:
                os.lchown(path, self._owner.pw_uid, self._owner.pw_gid)

    @contextmanager
    def _opened(self, folder: Path) -> Iterator[tuple[str, int]]:
        """The path by which Postgres reaches the folder, and a descriptor to pass it.

        Root's data usually lies under a home that no other user may enter. Through an open
        descriptor Postgres gets to its own folder, and no permission has to be loosened.
        """
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            borrowed = self._owner and sys.platform == "linux"
            yield f"/proc/self/fd/{descriptor}" if borrowed else str(folder), descriptor
        finally:
            os.close(descriptor)

    def _run(self, program: str, arguments: list[str], descriptor: int) -> subprocess.Popen[bytes]:
        owner = self._owner
        try:
            with self._log.open("ab") as output:
                return subprocess.Popen(
                    [self._programs / program, *arguments],
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=output,
                    cwd="/",
                    env={"PATH": os.defpath, "LC_ALL": "C", "TZ": "UTC"},
                    pass_fds=[descriptor],
                    # Ctrl-C is for us: other processes may still be using the database.
                    start_new_session=True,
                    user=owner.pw_uid if owner else None,
                    group=owner.pw_gid if owner else None,
                    extra_groups=[] if owner else None,
                )
        except OSError as error:
            user = f" as the user {owner.pw_name}" if owner else ""
            raise SetupError(
                f"Cannot run {self._programs / program}{user}: {error.strerror}. Set "
                "MEMSHELF_CACHE_DIR or MEMSHELF_POSTGRES_BIN to a folder that user can read."
            ) from error

    def _failure(self, what: str) -> SetupError:
        tail = "\n".join(self._log.read_text(errors="replace").splitlines()[-5:])
        return SetupError(f"The embedded Postgres {what}. The end of {self._log}:\n{tail}")
