"""Where a command with no settings keeps its data, and under which version of Postgres."""

import os
import subprocess


def layout(memshelf, empty):
    environment = os.environ | {"XDG_DATA_HOME": str(empty)}
    subprocess.run([memshelf, "migrate"], cwd=empty, env=environment, check=True)
    [version] = [p for p in empty.rglob("PG_VERSION") if p.with_name("pg_hba.conf").exists()]
    cluster = version.parent
    # A database's folder is named by its id, and the one with our tables has the most files.
    ours = max((cluster / "base").iterdir(), key=lambda folder: len(list(folder.iterdir())))
    entries = {str(lock.relative_to(empty)): {} for lock in empty.glob("*/*.lock")}
    facts = {"version": version.read_text().strip(), "database": ours.name}
    return {"entries": entries | {str(cluster.relative_to(empty)): facts}, "schemas": {}}
