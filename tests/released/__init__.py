"""Holds the code to what each release offered and stored. `record.py` adds a release."""
