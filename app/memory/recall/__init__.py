"""Search over messages, facts and episodes, and the context block."""
