"""Destroying memory for good: on request, and by age."""
