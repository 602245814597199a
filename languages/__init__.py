"""One data file per language: what code says, and the words that it understands."""
