"""A pytest plugin, so that it runs before any test, or any library of theirs, is imported."""

import gc
import os
import sys

# What is imported stays, so looking for garbage in it is wasted.
gc.disable()

# The tests start many processes, and each would compile every module again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
sys.dont_write_bytecode = False


def pytest_collection_finish():
    # With every library and test loaded, a full garbage collection takes most of a second.
    gc.freeze()
    gc.set_threshold(20_000, 20, 100)
    gc.enable()
