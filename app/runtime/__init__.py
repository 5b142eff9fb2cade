"""What a process holds open, and the metered way to its providers."""

from app.runtime.callers import Actor, Caller, SignedInOperator
from app.runtime.meter import Meter
from app.runtime.resources import Runtime, open_runtime

__all__ = ["Actor", "Caller", "Meter", "Runtime", "SignedInOperator", "open_runtime"]
