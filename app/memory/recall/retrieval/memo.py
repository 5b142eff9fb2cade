"""Keeps what was worked out from a row's text for as long as the row itself is kept."""

from collections.abc import Callable
from functools import wraps
from typing import TypeVar, TypeVarTuple
from weakref import WeakKeyDictionary

_Row = TypeVar("_Row")
_Options = TypeVarTuple("_Options")
_T = TypeVar("_T")


def once_for_each_row(work: Callable[[_Row, *_Options], _T]) -> Callable[[_Row, *_Options], _T]:
    """Unlike `functools.cache`, it holds on to no text that was erased or left the search cache."""
    results: WeakKeyDictionary[_Row, tuple[tuple[*_Options], _T]] = WeakKeyDictionary()

    @wraps(work)
    def remembered(row: _Row, *options: *_Options) -> _T:
        if (known := results.get(row)) is None or known[0] != options:
            known = results[row] = options, work(row, *options)
        return known[1]

    return remembered
