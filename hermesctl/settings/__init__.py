"""A site's settings: read, refused if wrong, and worked out into a plan for each host."""
