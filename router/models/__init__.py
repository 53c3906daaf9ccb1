"""The adapters behind the Model protocol, and the one gateway in front of them."""
