"""What is remembered, how it is derived and indexed, and how it is recalled and erased."""
