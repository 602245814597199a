"""What runs a plan: admission, consent, the order of calls, and their outcomes."""
