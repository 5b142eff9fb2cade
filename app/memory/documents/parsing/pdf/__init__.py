"""Reads a PDF, which holds only placed words: its structure is worked out from where they lie."""

from app.memory.documents.parsing.pdf.document import parse

__all__ = ["parse"]
