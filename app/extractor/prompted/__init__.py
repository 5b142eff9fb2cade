"""Proposes facts, and writes summaries, by prompting a language model."""
