"""Models: one protocol, the adapters that speak to providers, and the wrappers around them."""
