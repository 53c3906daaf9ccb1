"""A decision made in narrow steps, for models that are too small to make one whole.

One step names the kind of message, and the next fills in that one action. The steps' wording is
in prompts/small/. What was done is told by the runtime, and never by the model.
"""
