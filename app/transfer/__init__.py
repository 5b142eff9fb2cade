"""Moving a dataset in from a file, and out to one."""
