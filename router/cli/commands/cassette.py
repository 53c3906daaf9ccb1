"""`reyn cassette`."""

import asyncio
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Annotated

from typer import Argument

from router.cli import output
from router.cli.hosting import host_tools
from router.cli.options import AsJson, ModelName, ProjectDir, flag, new_group
from router.errors import InputError, MismatchError, RouterError
from router.replay import cassette, cassette_owner, differences
from router.replay.cassette import Turn
from router.replay.player import is_own, local_project, play, playing
from router.text import Json

Files = Annotated[list[Path], Argument(help="Cassettes of chats, or folders of them.")]

app = new_group()


@app.command()
def show(file: Path, as_json: AsJson = False) -> None:
    """Print a cassette's turns. With --json, its prompts are there too."""
    recorded = cassette.load(file)
    models = ", ".join(sorted({call.model for call in recorded.calls}))
    lines = [f"{file}: {len(recorded.calls)} calls to {models}, dated {recorded.date}"]
    for turn in recorded.turns:
        start = differences.approval(turn.decided) if turn.decided else f"{turn.agent}> {turn.user}"
        lines += [f"\n{start}", *(f"· {line}" for line in _happenings(turn)), turn.reply]
    output.show(as_json, recorded, "\n".join(lines))


@app.command()
def verify(files: Files, as_json: AsJson = False, project: ProjectDir = None) -> None:
    """Replay offline. Every request, reply and written file must be as recorded."""

    def check(file: Path) -> Json:
        origin = local_project(file, project)
        with playing(file, origin, is_own_project=is_own(origin, project)) as recorder:
            asyncio.run(play(recorder))
        return {"summary": "ok"}

    _for_each(files, check, as_json=as_json)


@app.command()
def refresh(
    files: Files,
    everything: Annotated[bool, flag("--all", help="Ask unchanged calls too.")] = False,
    model: ModelName = None,
    as_json: AsJson = False,
    project: ProjectDir = None,
) -> None:
    """Ask the live model again. Only changed calls are asked, and what differs is shown."""

    def ask_again(file: Path) -> Json:
        origin = local_project(file, project, live=True)
        with playing(file, origin, "all" if everything else "changed", model) as recorder:
            asyncio.run(play(recorder))
            written, calls = recorder.save(), recorder.live_calls
        headline = f"refreshed with {calls} live calls" if written else "up to date"
        details = (recorder.changes() or ["No decision or reply changed."]) if calls else []
        return {"summary": "\n".join([headline, *details]), "live_calls": calls}

    _for_each(files, ask_again, as_json=as_json)


def _happenings(turn: Turn) -> Iterator[str]:
    """Its decisions and tool calls in their order, then its approvals and files."""
    steps = [(number, differences.decision(call)) for number, call in enumerate(turn.calls, 1)]
    steps += [(call.after, differences.tool_result(call)) for call in turn.tool_calls]
    yield from (line for _, line in sorted(steps, key=lambda step: step[0]))
    yield from map(differences.approval, [*turn.approvals, *turn.pending])
    for path, text in turn.files.items():
        yield f"{'deleted' if text is None else 'wrote'} {path}"


def _for_each(files: Sequence[Path], work: Callable[[Path], Json], *, as_json: bool) -> None:
    """One cassette's failure does not stop the rest."""
    host_tools()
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
    if not path.is_dir():
        return [path]
    if found := [file for file in sorted(path.rglob("*.y*ml")) if cassette_owner(file) == "chat"]:
        return found
    raise InputError(f"{path} holds no cassette of a chat")
