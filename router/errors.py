"""Every error that the router raises on purpose, by who must act, and its one logger."""

import logging
from collections.abc import Iterable
from difflib import get_close_matches
from importlib.util import find_spec
from typing import Any, Literal

log = logging.getLogger("router")

_EXTRAS = {
    "local": ("xllamacpp", "gguf", "huggingface_hub", "psutil"),
    "mcp": ("mcp",),
    "telegram": ("telegram",),
    "tune": ("gepa", "sklearn"),
}

Status = Literal["ok", "not_found", "denied", "error", "unknown"]
SOMETHING_WENT_WRONG = "something went wrong; the owner's log says what"


class RouterError(Exception):
    """An error whose message is complete, and fit to show to a user.

    If it ended a turn, `result` is that turn's TurnResult, with its chain's id and its usage.
    """

    result: Any = None


class ConfigError(RouterError):
    """A file of the project, or the installation, must be mended."""


class InputError(RouterError):
    """The caller asked for something that does not exist or is not allowed."""


class NotWaitingError(InputError):
    """An approval has been answered, has expired, or is not the caller's to answer."""


class ModelError(RouterError):
    """The provider failed. `status` is its HTTP status, or None if there was no whole answer."""

    def __init__(
        self, message: str, *, status: int | None = None, retry_after: float | None = None
    ) -> None:
        super().__init__(message)
        self.status = status
        self.retry_after = retry_after


class ContextOverflowError(ModelError):
    """The request is larger than the model can read."""


class UnreachableError(ModelError):
    """No connection was made, so the provider never saw the request."""


class DecisionError(RouterError):
    """The model answered, but with nothing that can be run."""


class LimitError(RouterError):
    """A turn or a chain reached one of its bounds."""


class BudgetError(RouterError):
    """A cap on spending stands in the way of a model call."""


class ToolError(Exception):
    """A failure of an op or a tool, in words for the model and the user.

    Its status is `unknown` if the work began, and may or may not have finished.
    """

    def __init__(self, reason: str, status: Status = "error") -> None:
        super().__init__(reason)
        self.status = status


class ToolFaultError(ToolError):
    """A tool broke in a way that its author did not word. Only the owner is told the details."""


class MismatchError(AssertionError):
    """A script or cassette does not fit what happened.

    It is no RouterError, so that nothing reports it as a model's failure and carries on.
    """


def missing_extra(what: str, extra: str) -> str | None:
    """What to tell a user who lacks an extra; None if it is installed."""
    return None if all(map(find_spec, _EXTRAS[extra])) else extra_advice(what, extra)


def extra_advice(what: str, extra: str) -> str:
    again = f"install again with `[{extra}]` after the folder, wheel or name"
    return f"{what} needs the extra `{extra}`: {again}, or in a clone use `uv run --extra {extra}`"


def first(items: list[str], most: int) -> list[str]:
    """The start of a long list, and how many follow."""
    return [*items[:most], f"… and {len(items) - most:,} more"] if len(items) > most else items


def suggestion(word: str, known: Iterable[str]) -> str:
    """A hint to append to a message about a misspelt `word`; empty if nothing is close."""
    close = get_close_matches(word.lower(), list(known), n=1)
    return f" (did you mean '{close[0]}'?)" if close else ""
