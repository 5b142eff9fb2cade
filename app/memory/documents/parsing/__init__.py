"""Turns a file into passages, in the process that `parser_process.py` starts for it.

That process has to start quickly, so nothing here imports from above `app.text`.
"""
