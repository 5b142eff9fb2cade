"""Working memory: appending, reading and compacting messages."""
