"""Each module describes a surface: the things that a user can call, set or import.

A surface is `{"entries": {name: entry}, "schemas": {name: JSON Schema}}`. An entry's `accepts`
and `returns` are JSON Schemas, whose `$ref`s end in a name from `schemas`. Its other values are
plain facts, which must stay as they are.
"""
