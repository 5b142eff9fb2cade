"""Datasets: the unit that memory is kept, locked and erased by."""
