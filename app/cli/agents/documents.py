"""Edits another program's JSON or TOML file, and leaves the rest of it as it was."""

import json
import re
import shutil
import tomllib
from collections.abc import Callable
from pathlib import Path

import tomlkit
from tomlkit.exceptions import TOMLKitError

from app.cli.agents.entries import Document
from app.kit.errors import SetupError
from app.kit.files import written_whole

_BOM = "\ufeff"


def read_text(path: Path) -> str | None:
    try:
        return path.read_bytes().decode()
    except FileNotFoundError:
        return None
    except (OSError, UnicodeError) as error:
        raise SetupError(f"Cannot read {path}: {error}") from error


def write_text(path: Path, text: str | None) -> None:
    """None removes it. A link, as into a folder of dotfiles, stays a link."""
    target = path.resolve()
    try:
        if text is None:
            target.unlink(missing_ok=True)
            return
        target.parent.mkdir(parents=True, exist_ok=True)
        with written_whole(target) as file:
            file.write(text.encode())
            if target.exists():
                shutil.copymode(target, target.with_name(f"{target.name}.partial"))
    except OSError as error:
        raise SetupError(f"Cannot write {path}: {error.strerror}") from error


def parse(path: Path, text: str | None) -> Document:
    text = (text or "").removeprefix(_BOM)
    document: Document = (
        tomllib.loads(text) if path.suffix == ".toml" else json.loads(text.strip() or "{}")
    )
    return document


def edited(path: Path, text: str | None, edit: Callable[[Document], None]) -> str | None:
    """The same text, if the edit changes no value."""
    try:
        document = parse(path, text)
        edit(document)
        if document == parse(path, text):
            return text
        text = text or ""
        is_toml = path.suffix == ".toml"
        written = _as_toml(text, edit, document) if is_toml else _as_json(text, document)
    except (ValueError, TOMLKitError) as error:
        raise SetupError(f"Nothing was changed. {path} cannot be used: {error}.") from error
    except (AttributeError, TypeError, LookupError) as error:
        raise SetupError(f"Nothing was changed. {path} is not laid out as expected.") from error
    if "\r\n" in text:
        written = re.sub(r"\r?\n", "\r\n", written)
    return _BOM * text.startswith(_BOM) + written


def _as_toml(text: str, edit: Callable[[Document], None], wanted: Document) -> str:
    """The edit is made again, on a document that keeps comments and layout."""
    document = tomlkit.parse(text.removeprefix(_BOM))
    edit(document)
    written = tomlkit.dumps(document)
    # After a dotted key, tomlkit puts a new table above the keys that follow, which moves them.
    if tomllib.loads(written) != wanted:
        raise ValueError("its other settings would change. Write its servers as [tables]")
    return written


def _as_json(text: str, document: Document) -> str:
    indent = re.search(r"\n([ \t]+)\S", text)
    written = json.dumps(document, indent=indent[1] if indent else 2, ensure_ascii=False)
    # Half of a surrogate pair goes back to being an escape.
    written = written.encode(errors="backslashreplace").decode()
    return f"{written}\n" if text.endswith("\n") or not text else written
