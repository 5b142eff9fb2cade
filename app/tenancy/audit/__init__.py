"""The audit log: who changed, took or was refused what."""
