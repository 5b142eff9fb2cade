"""Episodes: summarised windows of a thread."""
