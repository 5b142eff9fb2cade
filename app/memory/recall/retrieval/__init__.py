"""Recall's third step: takes the best of each kind, and loads them and the profile."""
