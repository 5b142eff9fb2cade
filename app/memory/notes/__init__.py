"""Notes: memory that an agent saves on purpose."""
