"""Finds the documents in a folder."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from app.kit.errors import first_problem
from app.memory.documents.parser_process import SUFFIXES
from app.memory.documents.schemas import DocumentName, composed
from app.text.cleaning import clean_text

# Word leaves a "~$" file beside one that is open, and macOS's zip a folder of its own.
_HIDDEN = (".", "~$", "__MACOSX")
_NAME: TypeAdapter[str] = TypeAdapter(DocumentName)


@dataclass
class Listing:
    # All three are by a document's name.
    files: dict[str, Path] = field(default_factory=dict)
    unsupported: list[str] = field(default_factory=list)
    # With what went wrong.
    unreadable: dict[str, str] = field(default_factory=dict)

    def add(self, name: str, file: Path) -> None:
        try:
            if self.files.setdefault(_NAME.validate_python(name), file) != file:
                self.unreadable[name] = f"{name} differs from another name only in its accents"
        except ValidationError as error:
            problem = first_problem(error).removeprefix("value: ")
            self.unreadable[clean_text(name)] = f"{name!r} cannot be a document's name: {problem}"

    def lacks(self, names: list[str]) -> list[str]:
        """Those that are surely gone. One under a folder that was not looked into may not be."""
        present = {composed(name) for name in (*self.files, *self.unsupported, *self.unreadable)}
        return [name for name in names if present.isdisjoint(_with_folders(name))]


def _with_folders(name: str) -> Iterator[str]:
    while name:
        yield name
        name = name.rpartition("/")[0]


def list_folder(folder: Path, prefix: str) -> Listing:
    """Raises OSError if the folder itself cannot be read. Links to folders are not followed."""
    listing, waiting = Listing(), _entries(folder, prefix)
    while waiting:
        name, entry = waiting.pop()
        try:
            if entry.is_dir(follow_symlinks=False):
                waiting += _entries(Path(entry), f"{name}/")
            elif entry.stat() and entry.is_file() and Path(name).suffix.lower() in SUFFIXES:
                listing.add(name, Path(entry))
            else:
                listing.unsupported.append(clean_text(name))
        except OSError as error:
            listing.unreadable[clean_text(name)] = (
                f"Cannot read {clean_text(name)}: {error.strerror}"
            )
    return listing


def _entries(folder: Path, prefix: str) -> list[tuple[str, os.DirEntry[str]]]:
    """Last first."""
    with os.scandir(folder) as found:
        shown = {
            prefix + entry.name: entry for entry in found if not entry.name.startswith(_HIDDEN)
        }
    return sorted(shown.items(), reverse=True)
