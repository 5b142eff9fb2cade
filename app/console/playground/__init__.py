"""The playground's chat turn."""
