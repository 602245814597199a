"""Carrying out background runs: in the service, or on Temporal."""
