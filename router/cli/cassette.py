"""`reyn cassette`."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from router.cli import output
from router.cli.options import JsonOption, ModelOption, ProjectOption, group, open_layout
from router.errors import MismatchError, RouterError

if TYPE_CHECKING:
    from router.layout import Layout
    from router.messages import Json

Files = Annotated[list[Path], typer.Argument(help="Cassettes made by `reyn chat --record`.")]

app = group("Show, verify and refresh recorded conversations.")


def local_project(cassette: Path, folder: Path | None) -> "Layout | None":
    """`--project`, or the project around this folder, or the one around the cassette."""
    from router.layout import find_root

    root = folder or find_root(Path.cwd()) or find_root(cassette.parent)
    return open_layout(root) if root else None


@app.command()
def show(file: Path, as_json: JsonOption = False, project: ProjectOption = None) -> None:
    """Print a cassette's messages, decisions, files and replies; with --json, its prompts too."""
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


@app.command()
def verify(files: Files, as_json: JsonOption = False, project: ProjectOption = None) -> None:
    """Replay offline, and compare every request, reply and written file with the recording."""
    import asyncio

    from router.replay.player import play, playing

    def check(file: Path) -> "Json":
        with playing(file, local_project(file, project)) as tape:
            asyncio.run(play(tape))
        return {"summary": "ok"}

    _for_each(files, check, as_json=as_json)


@app.command()
def refresh(
    files: Files,
    everything: Annotated[bool, typer.Option("--all", help="Ask unchanged calls too.")] = False,
    model: ModelOption = None,
    as_json: JsonOption = False,
    project: ProjectOption = None,
) -> None:
    """Ask the live model the calls that changed, rewrite the cassettes, and show what differs."""
    import asyncio

    from router.replay.differences import refresh_report
    from router.replay.player import play, playing

    def ask_again(file: Path) -> "Json":
        origin = local_project(file, project)
        with playing(file, origin, "all" if everything else "changed", model) as tape:
            asyncio.run(play(tape))
            written = tape.save()
        changes = refresh_report(tape.recorded.turns if tape.recorded else [], tape.new.turns)
        headline = f"refreshed with {tape.live_calls} live calls" if written else "up to date"
        details = changes or ["No decision or reply changed."] * bool(tape.live_calls)
        return {"summary": "\n".join([headline, *details]), "live_calls": tape.live_calls}

    _for_each(files, ask_again, as_json=as_json)


def _for_each(files: list[Path], work: Callable[[Path], "Json"], *, as_json: bool) -> None:
    """One cassette's failure does not stop the rest."""
    results = []
    for file in files:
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
        raise typer.Exit(1)
