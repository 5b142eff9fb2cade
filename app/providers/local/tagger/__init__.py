"""A small trained head on the embedder's states, which finds what a turn says of its writer."""
