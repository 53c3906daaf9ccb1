"""Two layers of remembered facts, their indexes, and the merged view that a prompt gets."""
