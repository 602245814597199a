"""A run's life: its start, its end, its questions, and its place in a thread."""
