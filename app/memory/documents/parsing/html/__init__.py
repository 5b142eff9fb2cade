"""Reads HTML with Lexbor."""

from app.memory.documents.parsing.html.document import parse

__all__ = ["parse"]
