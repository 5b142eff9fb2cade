"""Reports over the usage log."""
