"""Turns a file into passages, in the process that `reading.py` starts for it.

That process has to start quickly, so nothing here imports from above `app.text`.
"""
