"""Rows for a corpus, made without a database."""

import struct
from types import SimpleNamespace
from uuid import uuid4

import numpy as np


def halfvec(vector):
    """What pgvector's `halfvec_send` gives."""
    return struct.pack(">HH", len(vector), 0) + np.asarray(vector, ">f2").tobytes()


def row(terms=(), vectors=(), **columns):
    blob = b"".join(map(halfvec, vectors)) or None
    return SimpleNamespace(**{"id": uuid4(), "terms": list(terms), "vectors": blob} | columns)
