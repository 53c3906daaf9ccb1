"""Chat with, test and tune agents that route, remember and delegate."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from router.access.approval import Approval as Approval
    from router.definitions import Agent as Agent
    from router.errors import RouterError as RouterError
    from router.errors import ToolError as ToolError
    from router.journal.events import Event as Event
    from router.journal.history import PastMessage as PastMessage
    from router.models.base import Completion as Completion
    from router.models.base import Model as Model
    from router.models.base import Request as Request
    from router.project import Project as Project
    from router.session.result import TurnResult as TurnResult
    from router.session.session import Session as Session
    from router.toolbox.base import Context as Context
    from router.toolbox.functions import tool as tool

_MODULES = dict.fromkeys(("Completion", "Model", "Request"), "models.base")
_MODULES |= {"Event": "journal.events", "PastMessage": "journal.history", "RouterError": "errors"}
_MODULES |= {"Project": "project", "Session": "session.session", "TurnResult": "session.result"}
_MODULES |= {"tool": "toolbox.functions", "Context": "toolbox.base", "ToolError": "errors"}
_MODULES |= {"Approval": "access.approval", "Agent": "definitions"}
__all__ = list(_MODULES)


def __getattr__(name: str) -> object:
    """Import on first use, so that commands which need no session start quickly."""
    if name not in _MODULES:
        raise AttributeError(f"module 'router' has no attribute {name!r}")
    return getattr(import_module(f"router.{_MODULES[name]}"), name)
