"""Chat with, test and tune agents that route, remember and delegate."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from router.errors import RouterError
    from router.messages import Completion, Event, Model, PastMessage, Request, TurnResult
    from router.project import Project

__all__ = [
    "Completion",
    "Event",
    "Model",
    "PastMessage",
    "Project",
    "Request",
    "RouterError",
    "TurnResult",
]


def __getattr__(name: str) -> object:
    """Import on first use, so that commands which need no session start quickly."""
    if name not in __all__:
        raise AttributeError(f"module 'router' has no attribute {name!r}")
    room = {"Project": "project", "RouterError": "errors"}.get(name, "messages")
    return getattr(import_module(f"router.{room}"), name)
