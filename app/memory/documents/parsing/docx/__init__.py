"""Reads a Word document."""

from app.memory.documents.parsing.docx.body import parse

__all__ = ["parse"]
