"""The local extractor, which proposes facts with no language model."""
