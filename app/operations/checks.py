"""One line of the doctor's report."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Check:
    level: Literal["ok", "warn", "fail"]
    subject: str
    text: str


def warn_if(subject: str, state: str, warning: str | None) -> Check:
    return Check("warn", subject, f"{state}. {warning}") if warning else Check("ok", subject, state)
