"""Reading conversation files into a dataset."""
