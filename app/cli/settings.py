"""Reads a command's settings, starts its log, and says what was ignored."""

import logging
import os
import sys
from pathlib import Path

from app.config.settings import Settings, build_settings
from app.config.variables import Role, Variables, read_variables
from app.kit.errors import SetupError
from app.kit.logs import configure_logs

log = logging.getLogger(__name__)


def read_settings(role: Role, **overrides: object) -> tuple[Settings, Variables]:
    if sys.platform == "win32":
        raise SetupError("Memshelf does not run on Windows itself. Use WSL 2, or Docker.")
    own = read_variables(Path.cwd(), os.environ, role)
    given = {name: value for name, value in overrides.items() if value is not None}
    try:
        settings = build_settings(own.environment, own.file, **given)
    except SetupError as error:
        raise SetupError("\n".join([str(error), *own.notices])) from None
    _hand_to_opentelemetry(own)
    start_log(settings, role)
    for notice in own.notices:
        log.warning(notice)
    if own.ignores_database:
        log.warning("So the embedded Postgres in %s is used.", settings.data_dir)
    return settings, own


def _hand_to_opentelemetry(own: Variables) -> None:
    """Its SDK reads the environment, which must then hold only the variables that count."""
    for name in [name for name in os.environ if name.startswith("OTEL_")]:
        del os.environ[name]
    os.environ.update(own.for_opentelemetry())


def start_log(settings: Settings, role: Role) -> None:
    collected = role == "service" and settings.log_format == "auto" and not sys.stderr.isatty()
    configure_logs(settings.log_level, as_json=collected or settings.log_format == "json")
