"""The SDKs of a checkout. Each is described by a process of its own."""

import json
import os
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).parent


def python(checkout):
    environment = os.environ | {"PYTHONPATH": str(checkout / "sdk" / "python")}
    command = [sys.executable, "-P", HERE / "python_sdk.py"]
    return json.loads(subprocess.check_output(command, env=environment))


def typescript(built):
    return json.loads(subprocess.check_output(["node", HERE / "typescript_sdk.mjs"], cwd=built))
