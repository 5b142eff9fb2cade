"""Answers that a language model writes from recall's lines, on request and for briefs."""
