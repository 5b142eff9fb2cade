"""Comparisons of a JSON value, such as a key of a row's metadata, as SQL conditions.

Each is true or false and never null, so it can be negated. A missing key is JSON's null.
Values of different types are unequal and in no order, and no stored value can make one fail.
"""

import operator
from collections.abc import Callable
from typing import Any

from sqlalchemy import ColumnElement, SQLColumnExpression, Text, cast, func, literal
from sqlalchemy.dialects.postgresql import JSONB

Condition = ColumnElement[bool]
_Json = ColumnElement[Any]

ORDERINGS: dict[str, Callable[[Any, Any], Condition]] = {
    "gt": operator.gt,
    "gte": operator.ge,
    "lt": operator.lt,
    "lte": operator.le,
}
OPERATORS = ("eq", "ne", "in", "nin", *ORDERINGS, "contains", "icontains")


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
            found = func.strpos(func.lower(_text(value)), func.lower(part)) > 0
            return (_is(value, "string") | _is(value, "array")) & found
        case "icontains", _:
            raise ValueError("icontains takes a string")
    raise ValueError(f"{name[:40]!r} is not an operator. Use {', '.join(OPERATORS)}")


def _json(operand: object) -> _Json:
    return cast(literal(JSONB.NULL if operand is None else operand, JSONB), JSONB)


def _is(value: _Json, kind: str) -> Condition:
    return func.jsonb_typeof(value) == kind


def _text(value: _Json) -> ColumnElement[str]:
    return func.jsonb_build_array(value, type_=JSONB).op("->>", return_type=Text)(0)
