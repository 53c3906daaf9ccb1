"""One process that serves every enabled agent on its channels."""
