"""Tools, which a model calls as ops: the protocol, the one runner, and the built-in ones."""
