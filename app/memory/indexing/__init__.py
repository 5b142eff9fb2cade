"""Keeping vectors up to date with the configured embedder."""
