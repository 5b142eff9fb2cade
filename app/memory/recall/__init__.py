"""Search over messages, notes, documents, facts and episodes, and the context block."""
