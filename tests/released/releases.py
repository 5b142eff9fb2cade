"""The folders of recorded releases, and the JSON files in them."""

import json
from pathlib import Path

HERE = Path(__file__).parent
RELEASES = sorted(folder for folder in HERE.iterdir() if (folder / "backup.zip").exists())


def read(release, name):
    return json.loads((release / f"{name}.json").read_text())


def write(release, name, sections):
    """With a line for each item of each section, which is compact and still can be searched."""

    def compact(value):
        return json.dumps(value, separators=(",", ":"), ensure_ascii=False)

    def lines(section):
        if isinstance(section, dict):
            return (
                "{\n" + ",\n".join(f"{compact(k)}:{compact(v)}" for k, v in section.items()) + "\n}"
            )
        return "[\n" + ",\n".join(map(compact, section)) + "\n]"

    text = ",\n".join(f"{compact(title)}:{lines(section)}" for title, section in sections.items())
    (release / f"{name}.json").write_text("{\n" + text + "\n}\n")
