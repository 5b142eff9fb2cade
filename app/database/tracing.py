"""A span for each SQL statement of a trace. It has the statement's text, and not its parameters."""

from typing import Any

from sqlalchemy import Connection, Engine, event
from sqlalchemy.engine import ExceptionContext

from app.kit import tracing

# An INSERT of many rows repeats its placeholders for each.
_MAX_CHARS = 4000


def trace_statements(engine: Engine) -> None:
    event.listen(engine, "before_cursor_execute", _start, named=True)
    event.listen(engine, "after_cursor_execute", _end, named=True)
    event.listen(engine, "handle_error", _fail)


def _start(conn: Connection, statement: str, **_: Any) -> None:
    operation = statement.lstrip("( \n")[:20].split()[0].upper()
    if span := tracing.start_child(operation, "CLIENT"):
        span.set({"db.system.name": "postgresql", "db.query.text": statement[:_MAX_CHARS]})
    conn.info["span"] = span


def _end(conn: Connection, **_: Any) -> None:
    if span := conn.info.pop("span", None):
        span.end()


def _fail(context: ExceptionContext) -> None:
    connection, error = context.connection, context.original_exception
    if connection and not connection.invalidated and (span := connection.info.pop("span", None)):
        span.fail(getattr(error, "sqlstate", None) or type(error).__name__)
        span.end()
