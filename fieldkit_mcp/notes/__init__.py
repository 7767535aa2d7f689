"""A folder of notes, cut into passages and indexed."""
