"""Filters on metadata, and the comparisons of JSON values that they are made of, as SQL.

Each is true or false and never null, so it can be negated. A missing key is JSON's null.
Values of different types are unequal and in no order, and no stored value can make one fail.
"""

import operator
from collections.abc import Callable
from functools import cache
from typing import Annotated, Any

import pydantic
from sqlalchemy import (
    ColumnElement,
    SQLColumnExpression,
    Text,
    and_,
    any_,
    case,
    cast,
    false,
    func,
    literal,
    or_,
    true,
)
from sqlalchemy.dialects.postgresql import ARRAY, JSONB

from app.database.models.base import Json
from app.kit.schemas import JsonObject

Condition = ColumnElement[bool]
_Json = ColumnElement[Any]

ORDERINGS: dict[str, Callable[[Any, Any], Condition]] = {
    "gt": operator.gt,
    "gte": operator.ge,
    "lt": operator.lt,
    "lte": operator.le,
}
OPERATORS = ("eq", "ne", "in", "nin", *ORDERINGS, "contains", "icontains")


MAX_COMPARISONS = 100
MAX_VALUES = 1000
# No letter with a case is beyond Unicode's second plane.
_LAST_CASED = 0x1FFFF
_Stored = SQLColumnExpression[Any]


def matching(where: Json | None, *columns: _Stored, lenient: bool = False) -> Condition:
    """Of several columns of metadata, the first that has a key gives its value.

    If `lenient`, a row fails only if the keys that it has are enough to rule it out.
    """
    condition = _Compiler(columns, lenient).all_of(where or {})
    return func.coalesce(condition, True) if lenient else condition


class _Compiler:
    def __init__(self, columns: tuple[_Stored, ...], lenient: bool) -> None:
        self._columns, self._lenient = columns, lenient
        self._comparisons = self._values = 0

    def all_of(self, where: object) -> Condition:
        if not isinstance(where, dict):
            raise ValueError('a filter is an object, like {"agent": "billing"}')
        return and_(true(), *(self._entry(key, wanted) for key, wanted in where.items()))

    def _entry(self, key: str, wanted: object) -> Condition:
        match key.removeprefix("$").lower(), wanted:
            case "and", list(parts):
                return and_(true(), *map(self._nested, parts))
            case "or", list(parts):
                return or_(false(), *map(self._nested, parts))
            case "not", list(parts):
                return ~or_(false(), *map(self._nested, parts))
            case "not", dict():
                return ~self._nested(wanted)
            case "and" | "or" | "not", _:
                raise ValueError(f"{key} takes a list of filters")
            case _, dict(tests) if tests:
                return and_(*(self._test(key, name, operand) for name, operand in tests.items()))
            case _, dict():
                raise ValueError(f"{key[:40]!r} has no operator. Use {', '.join(OPERATORS)}")
        return self._test(key, "in" if isinstance(wanted, list) else "eq", wanted)

    def _nested(self, where: object) -> Condition:
        if where == {}:
            raise ValueError("and, or and not cannot hold an empty filter")
        return self.all_of(where)

    def _test(self, key: str, name: str, operand: object) -> Condition:
        """For a lenient filter, SQL's null stands for "cannot tell"."""
        outcome = self._compared(key, name, operand)
        return case((self._value_of(key) != _json(None), outcome)) if self._lenient else outcome

    def _compared(self, key: str, name: str, operand: object) -> Condition:
        self._comparisons += 1
        self._values += len(operand) if isinstance(operand, list) else 1
        if self._comparisons > MAX_COMPARISONS or self._values > MAX_VALUES:
            raise ValueError(f"has over {MAX_COMPARISONS} comparisons or {MAX_VALUES} values")
        value, name = self._value_of(key), name.removeprefix("$")
        try:
            exact = compare(value, name, operand)
        except ValueError as error:
            hint = "" if name in OPERATORS else f'. A nested key is "{key[:40]}.{name[:40]}"'
            raise ValueError(f"{key[:40]!r}: {error}{hint}") from None
        # A stored list, such as tags, equals each of its items.
        if name in ("in", "nin"):
            held = value.bool_op("@>")(any_(literal(operand, ARRAY(JSONB, dimensions=1))))
        elif name in ("eq", "ne") and not isinstance(operand, list | dict):
            held = value.bool_op("@>")(_json(operand))
        else:
            return exact
        found = func.coalesce(held, False)
        return exact | found if name in ("in", "eq") else exact & ~found

    def _value_of(self, key: str) -> _Json:
        paths = [[key], key.split(".")] if "." in key else [[key]]
        places = [
            cast(column, JSONB).op("#>", return_type=JSONB)(literal(path, ARRAY(Text)))
            for column in self._columns
            for path in paths
        ]
        return func.coalesce(*places, _json(None), type_=JSONB)


def _checked(where: Json) -> Json | None:
    matching(where, _json(None))
    return where or None


_ABOUT = (
    'Only what has such metadata: `{"agent": "billing"}`, `{"agent": {"in": ["a", "b"]}}`, '
    '`{"priority": {"gte": 2, "lt": 5}}`, or `and`, `or` and `not` of those.'
)
_Filter = Annotated[JsonObject, pydantic.AfterValidator(_checked)]
Where = Annotated[_Filter | None, pydantic.Field(description=_ABOUT)]
WhereParam = Annotated[
    Annotated[pydantic.Json[_Filter], pydantic.WithJsonSchema({"type": "string"})] | None,
    pydantic.Field(description=f"As JSON. {_ABOUT}"),
]


def compare(stored: SQLColumnExpression[Any], name: str, operand: object) -> Condition:
    """Raises ValueError for an unknown operator, or an operand that does not suit it."""
    value = func.coalesce(stored, _json(None), type_=JSONB)
    match name, operand:
        case "eq", _:
            return value == _json(operand)
        case "ne", _:
            return value != _json(operand)
        case "in" | "nin", list(items) if not any(isinstance(i, list | dict) for i in items):
            among = _json(items).bool_op("@>")(func.jsonb_build_array(value))
            return among if name == "in" else ~among
        case "in" | "nin", _:
            raise ValueError(f"{name} takes a list of strings, numbers or booleans")
        case _, str() | int() | float() if name in ORDERINGS and not isinstance(operand, bool):
            kind = "string" if isinstance(operand, str) else "number"
            return _is(value, kind) & ORDERINGS[name](value, _json(operand))
        case _ if name in ORDERINGS:
            raise ValueError(f"{name} takes a number or a string")
        case "contains", str(part):
            in_text = _is(value, "string") & (func.strpos(_text(value), part) > 0)
            return in_text | value.bool_op("@>")(_json([part]))
        case "contains", _:
            return value.bool_op("@>")(_json([operand]))
        case "icontains", str(part):
            return (_is(value, "string") | _is(value, "array")) & icontains(_text(value), part)
        case "icontains", _:
            raise ValueError("icontains takes a string")
    raise ValueError(f"{name[:40]!r} is not an operator. Use {', '.join(OPERATORS)}")


def icontains(text: SQLColumnExpression[str], part: str) -> Condition:
    """Ignores case in every alphabet. In the C locale, `lower` and `ILIKE` know only ASCII."""
    wanted = "".join(map(_caseless, part))
    cases = {other: letter for letter in set(wanted) for other in _other_cases().get(letter, "")}
    return func.strpos(func.translate(text, "".join(cases), "".join(cases.values())), wanted) > 0


def _caseless(letter: str) -> str:
    """One letter for all its cases, which for the Greek sigma are three."""
    upper = letter.upper()
    return (upper if len(upper) == 1 else letter).lower()[0]


@cache
def _other_cases() -> dict[str, str]:
    cases: dict[str, str] = {}
    for letter in map(chr, range(_LAST_CASED + 1)):
        if letter.lower() != letter.upper() and (plain := _caseless(letter)) != letter:
            cases[plain] = cases.get(plain, "") + letter
    return cases


def _json(operand: object) -> _Json:
    return cast(literal(JSONB.NULL if operand is None else operand, JSONB), JSONB)


def _is(value: _Json, kind: str) -> Condition:
    return func.jsonb_typeof(value) == kind


def _text(value: _Json) -> ColumnElement[str]:
    return func.jsonb_build_array(value, type_=JSONB).op("->>", return_type=Text)(0)
