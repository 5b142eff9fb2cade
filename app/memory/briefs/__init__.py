"""Saved questions, whose answers `app.memory.answers` keeps fresh."""
