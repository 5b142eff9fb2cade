"""Operators, their logins, and API keys."""
