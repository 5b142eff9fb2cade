"""How long the dashboard's lists take to come from the server, at 1,000 rows and at 100,000.

uv run python -m benchmarks.pages
"""

import argparse
import time
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.database import database_url, multiply, sql
from benchmarks.results import table
from benchmarks.server import ADMIN, memshelf, percentile, timed

_EARLIER = "now() - number * interval '1 second'"
# What must differ between a row and its copies.
_COPIED: dict[str, dict[str, str]] = {
    "messages": {"sequence_number": "number + 1"},
    "episodes": {"start_sequence": "number + 1", "ended_at": _EARLIER},
    "threads": {"last_activity_at": _EARLIER},
    "facts": {"object": "number", "slot": "number", "valid_at": _EARLIER},
    "entities": {"name": "number", "last_mentioned_at": _EARLIER},
    "notes": {"content_hash": "number"},
    "jobs": {},
    "usage_logs": {},
    "audit_log": {},
    "datasets": {"name": "number"},
}


def measure(folder: Path, rows: int) -> dict[str, float]:
    """The median of each request. A list by offset is asked for its last page."""
    settings = {"MEMSHELF_EMBEDDER": "none", **ADMIN}
    with memshelf(folder, **settings) as server, database_url(server.data_dir) as url:
        messages = server.thread("d")
        server.post(messages, {"role": "user", "content": "I live in Oslo"})
        server.post("/v1/memory/notes/datasets/d/notes", {"content": "A note"})
        server.flush("d")
        server.http.headers["Authorization"] = server.log_in()
        [(project_id,)] = sql(url, "SELECT id FROM projects")
        project = f"/dashboard/projects/{project_id}"
        while not server.http.get(f"{project}/usage/logs").json()["logs"]:
            time.sleep(0.1)
        for name, changes in _COPIED.items():
            multiply(url, name, rows, created_at=_EARLIER, **changes)
        last, memory = f"limit=50&offset={rows - 50}", f"{project}/v1/memory"
        paths = {
            "Datasets": f"{project}/browse/datasets?{last}",
            "A dataset's counts": f"{project}/browse/datasets/d",
            "Threads": f"{project}/browse/threads?dataset=d&{last}",
            "Messages": f"{project}{messages}?limit=50&after={rows - 50}",
            "Episodes": f"{memory}/episodic/datasets/d/episodes?status=all&limit=20",
            "Facts": f"{memory}/semantic/datasets/d/facts?includeInvalidated=true&limit=50",
            "Graph": f"{project}/browse/datasets/d/graph?limit=30",
            "Entities": f"{project}/browse/datasets/d/entities?{last}",
            "Notes": f"{memory}/notes/datasets/d/notes?limit=20",
            "Jobs": f"{project}/v1/jobs?limit=25",
            "Usage log": f"{project}/usage/logs?limit=20",
            "Usage report": f"{project}/usage",
            "Audit log": "/dashboard/audit?limit=50",
        }

        def get(path: str) -> None:
            server.http.get(path).raise_for_status()

        return {
            name: percentile([timed(partial(get, path))[1] for _ in range(9)], 50)
            for name, path in paths.items()
        }


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure the dashboard's lists at two sizes.")
    parser.add_argument("--rows", type=int, default=100_000)
    rows = parser.parse_args().rows
    with TemporaryDirectory() as small, TemporaryDirectory() as large:
        few, many = measure(Path(small), rows // 100), measure(Path(large), rows)
    lines = [[name, few[name], many[name], f"{many[name] / few[name]:.1f}"] for name in few]
    print(table(["List", f"ms at {rows // 100:,}", f"ms at {rows:,}", "Ratio"], lines))


if __name__ == "__main__":
    main()
