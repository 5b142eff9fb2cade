"""Recall's fourth step: chooses what goes into the context block, and writes it."""
