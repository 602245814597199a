"""Plans as data: their format, expressions and type checks, and workflows."""
