"""GitHub: docs pull requests as an App, and issues with a PAT. Nothing here merges, or marks a draft ready."""
