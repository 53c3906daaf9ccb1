"""What many commands share: their options, and asking before a removal."""

import re
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

from router.errors import InputError
from router.settings import HOSTED_MODEL

_PROJECT_KEY = "router.project"
_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}


def _keep_project(context: typer.Context, folder: Path | None) -> Path | None:
    """`--project` may stand before the command's name or after it."""
    if folder:
        context.meta[_PROJECT_KEY] = folder.expanduser()
    chosen: Path | None = context.meta.get(_PROJECT_KEY)
    return chosen


def _moment(text: str) -> datetime:
    try:
        if age := re.fullmatch(r"(\d+)\s*([smhdw])", text.lower()):
            return datetime.now(UTC) - timedelta(**{_UNITS[age[2]]: int(age[1])})
        typed = datetime.fromisoformat(text)
    except (ValueError, OverflowError):
        hint = "expected a date such as 2027-01-31, or an age such as 2h"
        raise typer.BadParameter(hint) from None
    return typed if typed.tzinfo else typed.replace(tzinfo=UTC)


def flag(*names: str, help: str) -> Any:
    return Option(*names, help=help, show_default=False)


def value(metavar: str, help: str, *names: str, **settings: Any) -> Any:
    """An option that takes a value."""
    return Option(*names, metavar=metavar, help=help, **settings)


_WHERE = "The project's folder.  [default: the nearest one with a reyn.yaml]"
_WHEN = "A date or time, or an age such as 30m, 2h, 7d."
_MODEL = f"A key of `models`, or a name such as {HOSTED_MODEL}."
ProjectDir = Annotated[Path | None, value("DIR", _WHERE, file_okay=False, callback=_keep_project)]
AsJson = Annotated[bool, flag("--json", help="Print JSON.")]
Yes = Annotated[bool, flag("--yes", "-y", help="Do not ask first.")]
ModelName = Annotated[str | None, value("NAME", _MODEL)]
Conversation = Annotated[str, value("ID", "Each conversation has its own history.")]
Since = Annotated[datetime | None, value("WHEN", _WHEN, parser=_moment)]
_USER = "This person, instead of the owner."
_CHANNEL = "With --user: their channel, or CHANNEL/SENDER for a backend's end user."
User = Annotated[str | None, value("ID", _USER)]
Channel = Annotated[str | None, value("NAME", _CHANNEL)]
RoutingAgent = Annotated[str | None, value("NAME", "The agent that routes.  [default: default]")]


def new_app(add_completion: bool = False, **settings: Any) -> typer.Typer:
    """Help and errors are plain text, which spares the import of Rich."""
    plain: dict[str, Any] = {"rich_markup_mode": None, "pretty_exceptions_enable": False}
    return typer.Typer(add_completion=add_completion, **plain, **settings)


def new_group() -> typer.Typer:
    def take_project(project: ProjectDir = None) -> None:
        pass

    return new_app(callback=take_project, no_args_is_help=True)


def confirm(question: str, answered: bool) -> None:
    if answered:
        return
    if not sys.stdin.isatty():
        raise InputError("nothing was changed: there is no terminal to ask on, so pass --yes")
    if not typer.confirm(question, err=True):
        raise InputError("nothing was changed")
