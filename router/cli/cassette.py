"""`reyn cassette`."""

import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from router.cli import options, output
from router.cli.options import open_layout
from router.errors import InputError, MismatchError, RouterError
from router.layout import Layout, find_root

if TYPE_CHECKING:
    from router.messages import Json

_files = click.argument(
    "files",
    nargs=-1,
    required=True,
    type=options.PATH,
    help="Cassettes of chats, or folders of them.",
)

group = click.Group("cassette", help="Show, verify and refresh recorded conversations.")


def local_project(cassette: Path, folder: Path | None, *, live: bool = False) -> Layout | None:
    """`--project`, or the project around the cassette, or the one around this folder.

    A cassette may come with somebody else's project, whose endpoints are never used unasked.
    """
    here, there = find_root(Path.cwd()), find_root(cassette.parent)
    if live and not folder and there not in (None, here):
        raise InputError(
            f"it lies in the project {there}; pass --project to say whose model to ask"
        )
    root = folder or there or here
    return open_layout(root) if root else None


@group.command()
@click.argument("file", type=options.PATH)
@options.as_json
def show(file: Path, as_json: bool) -> None:
    """Print a cassette's turns. With --json, its prompts are there too."""
    from router.replay import cassette, differences

    recorded = cassette.load(file)
    if as_json:
        output.say_json(recorded)
        return
    models = ", ".join(sorted({call.model for call in recorded.calls}))
    output.say(f"{file}: {len(recorded.calls)} calls to {models}, dated {recorded.date}")
    for turn in recorded.turns:
        output.say(f"\n{turn.agent}> {turn.user}")
        for call in turn.calls:
            output.say(f"· {differences.decision(call)}")
        for path, text in turn.files.items():
            output.say(f"· {'deleted' if text is None else 'wrote'} {path}")
        output.say(turn.reply)


@group.command()
@_files
@options.as_json
@options.project
def verify(files: Sequence[Path], as_json: bool, project: Path | None) -> None:
    """Replay offline. Every request, reply and written file must be as recorded."""
    import asyncio

    from router.replay.player import play, playing

    def check(file: Path) -> "Json":
        with playing(file, local_project(file, project)) as tape:
            asyncio.run(play(tape))
        return {"summary": "ok"}

    _for_each(files, check, as_json=as_json)


@group.command()
@_files
@click.option("--all", "everything", is_flag=True, help="Ask unchanged calls too.")
@options.model
@options.as_json
@options.project
def refresh(
    files: Sequence[Path], everything: bool, model: str | None, as_json: bool, project: Path | None
) -> None:
    """Ask the live model again. Only changed calls are asked, and what differs is shown."""
    import asyncio

    from router.replay.player import play, playing

    def ask_again(file: Path) -> "Json":
        origin = local_project(file, project, live=True)
        with playing(file, origin, "all" if everything else "changed", model) as tape:
            asyncio.run(play(tape))
            written = tape.save()
        headline = f"refreshed with {tape.live_calls} live calls" if written else "up to date"
        details = (tape.changes() or ["No decision or reply changed."]) if tape.live_calls else []
        return {"summary": "\n".join([headline, *details]), "live_calls": tape.live_calls}

    _for_each(files, ask_again, as_json=as_json)


def _for_each(files: Sequence[Path], work: Callable[[Path], "Json"], *, as_json: bool) -> None:
    """One cassette's failure does not stop the rest."""
    results = []
    for file in (file for path in files for file in _cassettes_at(path)):
        try:
            results.append({"file": str(file), "ok": True, **work(file)})
            if not as_json:
                output.say(f"{file}: {results[-1]['summary']}")
        except (MismatchError, RouterError) as error:
            results.append({"file": str(file), "ok": False, "summary": str(error)})
            output.complain(error if str(file) in str(error) else f"{file}: {error}")
    if as_json:
        output.say_json(results)
    if not all(result["ok"] for result in results):
        sys.exit(1)


def _cassettes_at(path: Path) -> list[Path]:
    from router.replay import cassette_owner

    if not path.is_dir():
        return [path]
    if found := [file for file in sorted(path.rglob("*.y*ml")) if cassette_owner(file) == "chat"]:
        return found
    raise InputError(f"{path} holds no cassette of a chat")
