"""Grants and ops: the only place that opens a path which a model chose."""
