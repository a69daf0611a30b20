"""Lines in reading order, and their text."""
