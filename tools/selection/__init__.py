"""Choosing the tools that the model is offered."""
