"""Compiling templates, and matching utterances against them."""
