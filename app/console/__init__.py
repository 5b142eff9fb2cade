"""What operators use: the dashboard's files, its listings and its playground."""
