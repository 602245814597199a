"""Replies to a run's question: whether words are one, what they say, and what that does."""
