"""From the words of a source to checked claims. Messages and notes go the same way."""
