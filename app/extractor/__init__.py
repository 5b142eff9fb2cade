"""Reads conversations, and proposes their summaries and facts.

`reader.py` first marks which words are the user's own, with the `tagger`. Then an analyst proposes:
`local` needs no language model, and `prompted` asks one. `app/memory/extraction` checks and stores.
"""
