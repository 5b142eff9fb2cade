"""Reads DOCX, PPTX, XLSX, ODT and RTF files with anydoc.

anydoc drops some formatting that changes what a text says, such as a raised digit or a letter in
the Symbol font. So that is first written into the text, by `word.py` and `formatting.py`.
"""
