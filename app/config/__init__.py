"""Settings, and the providers that they can choose."""
