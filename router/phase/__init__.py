"""From an artifact to a decision: declarations, prompts, the schema, parsing and re-asks."""
