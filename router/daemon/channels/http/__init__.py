"""The OpenAI-compatible channel: each agent is a model."""
