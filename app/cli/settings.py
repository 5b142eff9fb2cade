"""Reads a command's settings, starts its log, and says what was passed over."""

import logging
import os
import sys
from pathlib import Path

from app.config.ownership import Contents, OwnVariables, Role, own_variables
from app.config.settings import Settings, build_settings
from app.kit.errors import SetupError
from app.kit.logs import configure_logs

log = logging.getLogger(__name__)


def read_settings(role: Role, **overrides: object) -> tuple[Settings, OwnVariables]:
    if sys.platform == "win32":
        raise SetupError("Memshelf does not run on Windows itself. Use WSL 2, or Docker.")
    own = own_variables(Path.cwd(), os.environ, role, _inspect)
    given = {name: value for name, value in overrides.items() if value is not None}
    try:
        settings = build_settings(own.environment, own.file, **given)
    except SetupError as error:
        raise SetupError("\n".join([str(error), *own.notices])) from None
    start_log(settings, role)
    for notice in own.notices:
        log.warning(notice)
    return settings, own


def start_log(settings: Settings, role: Role) -> None:
    collected = role == "service" and settings.log_format == "auto" and not sys.stderr.isatty()
    configure_logs(settings.log_level, as_json=collected or settings.log_format == "json")


def _inspect(url: str) -> Contents:
    from app.database.recognition import inspect_database

    return inspect_database(url)
