"""Works out what a CSV column holds. A column is text unless all its cells have another type."""

import re
from dataclasses import dataclass, field

_BOOLEANS = {"true": True, "false": False}
# A float keeps no more digits than this.
_FLOAT_DIGITS = 15
# By decimal mark. A zero or a plus in front marks a code, such as 007 or a phone number.
_NUMBERS = {
    mark: re.compile(
        rf"-?(?:0|[1-9][0-9]{{0,99}}|[1-9][0-9]{{0,2}}(?:[{group}\u00a0\u202f][0-9]{{3}}){{1,5}})"
        rf"(?:[{mark}][0-9]+)?"
    )
    for mark, group in ((".", ","), (",", "."))
}
# As a spreadsheet writes it. "12E345" is more likely a code.
_SCIENTIFIC = re.compile(r"-?[0-9][.,][0-9]{1,16}[eE][+-][0-9]{1,2}")
# Where commas part the cells, a point is the decimal mark unless the column shows otherwise.
_USES_POINTS = ","


def _number(cell: str, mark: str) -> int | float | None:
    if _SCIENTIFIC.fullmatch(cell) and mark in cell:
        return float(cell.replace(mark, "."))
    if not _NUMBERS[mark].fullmatch(cell):
        return None
    whole, _, fraction = cell.partition(mark)
    whole = re.sub(r"[^-0-9]", "", whole)
    if not fraction:
        return int(whole)
    fits = len((whole + fraction.rstrip("0")).lstrip("-0")) <= _FLOAT_DIGITS
    return float(f"{whole}.{fraction}") if fits else None


@dataclass
class Column:
    """Show it every cell with `see`, and then `read` them."""

    separator: str
    is_boolean: bool = True
    # The decimal marks under which every cell so far is a number.
    marks: list[str] = field(default_factory=lambda: list(_NUMBERS))
    # A cell that is another number under each mark, such as 1.234.
    unclear: str | None = None
    # How many more cells are numbers than are not, and one that is not.
    surplus: int = 0
    odd: str | None = None

    def see(self, cell: str) -> None:
        if cell:
            self.is_boolean &= cell.lower() in _BOOLEANS
            numbers = {mark: _number(cell, mark) for mark in _NUMBERS}
            is_number = any(number is not None for number in numbers.values())
            self.surplus += 1 if is_number else -1
            self.odd = self.odd if is_number else cell
            self.marks = [mark for mark in self.marks if numbers[mark] is not None]
            if len({numbers[mark] for mark in self.marks}) > 1:
                self.unclear = cell

    @property
    def is_ambiguous(self) -> bool:
        return bool(self.unclear) and len(self.marks) > 1 and self.separator != _USES_POINTS

    def why_text(self) -> str | None:
        """If it is text and yet looks like numbers."""
        if self.is_ambiguous:
            return f"{self.unclear} could have a decimal mark or a thousands separator"
        if self.marks or self.surplus <= 0:
            return None
        return f"it has {self.odd[:40]!r}" if self.odd else "it has both kinds of decimal mark"

    def read(self, cell: str) -> object:
        if not cell:
            return None
        if self.is_boolean:
            return _BOOLEANS[cell.lower()]
        return _number(cell, self.marks[0]) if self.marks and not self.is_ambiguous else cell
