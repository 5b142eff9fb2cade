"""Runs a server on a temporary folder, and removes both when standard input has a line or ends.

It is a process of its own so that it also cleans up when pytest is killed, which ends that input.
"""

import os
import subprocess
import sys
import threading
from tempfile import TemporaryDirectory


def main(command: str) -> None:
    with (
        TemporaryDirectory(prefix="memshelf-test-") as folder,
        subprocess.Popen(
            [command, "serve", "--host=127.0.0.1", "--port=0"],
            cwd=folder,
            env=os.environ | {"MEMSHELF_DATA_DIR": folder},
            stdin=subprocess.DEVNULL,
        ) as server,
    ):

        def stop_when_told() -> None:
            os.read(sys.stdin.fileno(), 1)
            server.terminate()

        threading.Thread(target=stop_when_told, daemon=True).start()


if __name__ == "__main__":
    main(sys.argv[1])
