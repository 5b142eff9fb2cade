"""Listings across datasets, for operators."""
