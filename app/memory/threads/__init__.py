"""Threads: the conversations that messages belong to."""
