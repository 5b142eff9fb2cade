"""Reads conversations without a language model: the tagger, the reader and the local extractor."""
