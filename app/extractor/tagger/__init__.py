"""A small fine-tuned encoder that finds what a turn says of its writer. `training/` makes it."""
