"""Mem0's platform API. A memory is a note, and a user is a dataset."""
