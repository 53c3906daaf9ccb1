"""Options that many commands share."""

import re
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING

import click

from router.config import HOSTED_MODEL
from router.errors import InputError

if TYPE_CHECKING:
    from router.agents.store import RegistryStore
    from router.layout import Layout

PATH = click.Path(path_type=Path)
_PROJECT_KEY = "router.project"
_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}


def _remember_project(context: click.Context, _: object, folder: Path | None) -> Path | None:
    """`--project` may stand before the command's name or after it."""
    if folder:
        context.meta[_PROJECT_KEY] = folder.expanduser()
    chosen: Path | None = context.meta.get(_PROJECT_KEY)
    return chosen


def _moment(_: object, __: object, text: str | None) -> datetime | None:
    if text is None:
        return None
    try:
        if age := re.fullmatch(r"(\d+)\s*([smhdw])", text.lower()):
            return datetime.now(UTC) - timedelta(**{_UNITS[age[2]]: int(age[1])})
        typed = datetime.fromisoformat(text)
    except (ValueError, OverflowError):
        hint = "expected a date such as 2027-01-31, or an age such as 2h"
        raise click.BadParameter(hint) from None
    return typed if typed.tzinfo else typed.replace(tzinfo=UTC)


project = click.option(
    "--project",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    callback=_remember_project,
    help="The project's folder.  [default: the nearest one with a reyn.yaml]",
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
yes = click.option("--yes", "-y", is_flag=True, help="Do not ask first.")
model = click.option(
    "--model", metavar="NAME", help=f"A key of `models`, or a name such as {HOSTED_MODEL}."
)
conversation = click.option(
    "--conversation", metavar="ID", default="main", help="Each conversation has its own history."
)
since = click.option(
    "--since",
    metavar="WHEN",
    callback=_moment,
    help="A date or time, or an age such as 30m, 2h, 7d.",
)


def open_layout(folder: Path | None) -> "Layout":
    from router.scaffold import existing_project

    return existing_project(folder)


def open_store(folder: Path | None) -> "RegistryStore":
    from router.agents.store import RegistryStore

    return RegistryStore(open_layout(folder))


def confirm(question: str, answered: bool) -> None:
    if answered:
        return
    if not sys.stdin.isatty():
        raise InputError("nothing was changed: there is no terminal to ask on, so pass --yes")
    if not click.confirm(question, err=True):
        raise InputError("nothing was changed")
