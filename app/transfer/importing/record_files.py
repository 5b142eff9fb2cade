"""Reads each row of a CSV, or each object of JSON Lines or a JSON array, as an app's record."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from typing import IO

from app.database.models.base import Json
from app.memory.records.schemas import NamedRecordPut
from app.transfer.importing.cells import Column
from app.transfer.importing.fields import plain_key
from app.transfer.importing.records import AppRecord, Problem, Record, UnreadableFile
from app.transfer.importing.tables import find_header, skip_titles, table_rows
from app.transfer.importing.times import TimeReader


def _spelling(wanted: str, names: Iterable[str]) -> str | None:
    """A column "Ticket ID" answers to "ticket_id", unless another is called exactly that."""
    alike = [name for name in names if plain_key(name) == plain_key(wanted)]
    return wanted if wanted in alike else next(iter(alike), None)


@dataclass
class RecordReader:
    type: str
    id_column: str
    date_column: str | None
    times: TimeReader
    # For the report, each once.
    assumptions: dict[str, None] = field(default_factory=dict)

    def table(
        self, opened: Callable[[], AbstractContextManager[IO[str]]], lines: Sequence[str], name: str
    ) -> Iterator[Record]:
        """It reads the file twice, first for the types of its columns."""
        header = find_header(lines, lambda names: _spelling(self.id_column, names) is not None)
        if header is None:
            raise UnreadableFile(
                f"{name} has no header row with a column named {self.id_column!r}. "
                "Name the column that has each record's id.",
                option="idColumn",
            )
        if self.date_column and not _spelling(self.date_column, header.names):
            raise UnreadableFile(
                f"{name} has no column named {self.date_column!r}.", option="dateColumn"
            )
        names = [each.strip() or f"column {n}" for n, each in enumerate(header.names, 1)]
        if twice := [each for each, count in Counter(names).items() if count > 1]:
            raise UnreadableFile(f"{name} has two columns named {twice[0]!r}. Rename one.")
        unnamed = set(names).difference(map(str.strip, header.names))
        header = replace(header, keys=names)

        columns = defaultdict[str, Column](lambda: Column(header.separator))
        with opened() as file:
            yield from skip_titles(file, header)
            for _, row in table_rows(file, header):
                for key, cell in row.items() if isinstance(row, dict) else ():
                    columns[key].see(cell)
        own = {_spelling(each, names) for each in (self.id_column, self.date_column) if each}
        for key, column in columns.items():
            if key not in own and (why := column.why_text()):
                self.assumptions[f"The column {key!r} was kept as text, because {why}."] = None

        def typed(row: dict[str, str]) -> Json:
            cells = {key: row.get(key, "") for key in names if row.get(key) or key not in unnamed}
            return {key: c if key in own else columns[key].read(c) for key, c in cells.items()}

        with opened() as file:
            list(skip_titles(file, header))
            rows = table_rows(file, header)
            yield from self.objects((at, typed(r) if isinstance(r, dict) else r) for at, r in rows)

    def objects(self, items: Iterable[tuple[str, object]]) -> Iterator[Record]:
        for position, item in items:
            try:
                yield item if isinstance(item, Record) else AppRecord(position, self._put(item))
            except _Missing as error:
                yield Problem(position, *error.args)
            except ValueError as error:
                yield Problem.of(position, error)

    def _put(self, item: object) -> NamedRecordPut:
        if not isinstance(item, dict):
            raise ValueError("expected an object")
        data, moment = dict(item), None
        key = _taken(data, self.id_column, "idColumn")
        if isinstance(key, bool) or not isinstance(key, str | int):
            raise ValueError(f"{self.id_column!r} must be a string or a whole number")
        if self.date_column:
            moment = self.times.read(_taken(data, self.date_column, "dateColumn"))
        return NamedRecordPut(type=self.type, id=str(key), data=data, valid_at=moment)


class _Missing(ValueError):
    """Its arguments are a message, and the import option that would help."""


def _taken(data: Json, name: str, option: str) -> object:
    value = data.pop(_spelling(name, data) or name, None)
    if value is None or (isinstance(value, str) and not value.strip()):
        raise _Missing(f"it has no value for {name!r}", option)
    return value
