"""Serves the built dashboard. Its source is in `dashboard/`, at the top of the repository."""
