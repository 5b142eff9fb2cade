"""Has a release write its data. It imports nothing from `app`, which may be of another age."""
