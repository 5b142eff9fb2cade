"""Documents: files that are kept as passages, for recall to cite."""
