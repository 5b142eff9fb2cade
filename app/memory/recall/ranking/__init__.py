"""Recall's second step: scores messages, facts and passages against the query."""
