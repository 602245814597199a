"""Calling one tool safely: timeouts, retries, breakers and the cache."""
