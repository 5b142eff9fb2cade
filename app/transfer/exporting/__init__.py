"""The export format, and streaming a dataset out in it."""
