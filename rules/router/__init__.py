"""A small classifier that is asked after the rules and before the model. It runs on numpy."""
