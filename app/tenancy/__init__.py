"""Who may reach what: operators and keys, projects, datasets, and the audit log."""
