"""Throwaway projects, and the cassettes that are recorded and replayed in them."""
