"""Documents: files that are put under a name and searched by passage."""
