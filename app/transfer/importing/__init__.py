"""Reading conversations, notes, documents and exports into a dataset."""
