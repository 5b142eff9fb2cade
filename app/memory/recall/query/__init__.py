"""Recall's first step: works out what is asked, about when and whom, under which filters."""
