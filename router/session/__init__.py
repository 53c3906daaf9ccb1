"""From a user's message to every turn that it causes."""
