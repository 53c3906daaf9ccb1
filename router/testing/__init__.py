"""Test agents offline: a scripted model, cassettes, and a throwaway project. pytest is optional."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from router.errors import MismatchError
    from router.testing.sandbox import Sandbox
    from router.testing.scripted import (
        ScriptedModel,
        act,
        call,
        consult,
        delay,
        error,
        hand_over,
        op,
        raw,
        recall,
        remember,
        reply,
    )

__all__ = ["MismatchError", "Sandbox", "ScriptedModel"]
__all__ += [
    "act",
    "call",
    "consult",
    "hand_over",
    "op",
    "recall",
    "remember",
    "reply",
]  # Decisions.
__all__ += ["delay", "error", "raw"]  # What else a model may do.


def __getattr__(name: str) -> object:
    """Import on first use: pytest loads this package even where no test needs it."""
    if name not in __all__:
        raise AttributeError(f"module 'router.testing' has no attribute {name!r}")
    module = "sandbox" if name == "Sandbox" else "scripted"
    return getattr(import_module(f"{__name__}.{module}"), name)
