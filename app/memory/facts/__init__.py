"""Claims, the facts that follow from them, and entities."""
