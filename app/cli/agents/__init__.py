"""Setting coding agents up, and the hook that they run."""
