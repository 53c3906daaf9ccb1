"""Options that many commands share."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from router.errors import InputError

if TYPE_CHECKING:
    from router.agents.store import RegistryStore
    from router.layout import Layout

_PROJECT_KEY = "router.project"


def _remember_project(context: typer.Context, folder: Path | None) -> Path | None:
    """`--project` may stand before the command's name or after it."""
    if folder:
        context.meta[_PROJECT_KEY] = folder.expanduser()
    chosen: Path | None = context.meta.get(_PROJECT_KEY)
    return chosen


ProjectOption = Annotated[
    Path | None,
    typer.Option(
        "--project",
        metavar="DIR",
        callback=_remember_project,
        help="The project's folder. Default: the nearest one with a reyn.yaml.",
    ),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON.")]
YesOption = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")]
ModelOption = Annotated[
    str | None, typer.Option("--model", help="A key of `models`, or a name such as openai/gpt-4o.")
]


def group(help: str) -> typer.Typer:
    return typer.Typer(
        help=help,
        no_args_is_help=True,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )


def open_layout(folder: Path | None) -> "Layout":
    from router.scaffold import existing_project

    return existing_project(folder)


def open_store(folder: Path | None) -> "RegistryStore":
    from router.agents.store import RegistryStore

    return RegistryStore(open_layout(folder))


def confirm(question: str, yes: bool) -> None:
    if yes:
        return
    if not sys.stdin.isatty():
        raise InputError("nothing was changed: there is no terminal to ask on, so pass --yes")
    if not typer.confirm(question, err=True):
        raise InputError("nothing was changed")
