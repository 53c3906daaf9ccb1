"""Cassettes that hold their own messages: recording a chat, verifying, and refreshing."""

import os
import shlex
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import date
from pathlib import Path

from router.errors import DecisionError, InputError, RouterError
from router.project import Project
from router.replay import cassette
from router.replay.cassette import Cassette, Turn
from router.replay.copying import DEFINITION, PRIVATE_STATE, project_files
from router.replay.recorder import Recorder, RecordMode
from router.replay.throwaway import Throwaway
from router.scaffold import existing_project
from router.session.session import Session
from router.storage.layout import Layout, find_root


def local_project(cassette: Path, folder: Path | None, *, live: bool = False) -> Layout | None:
    """The project in `folder`, or the one around the cassette, or the one around this folder.

    A cassette may come with somebody else's project, whose endpoints are never used unasked.
    """
    here, there = find_root(Path.cwd()), find_root(cassette.parent)
    if live and not folder and there not in (None, here):
        advice = "pass --project to say whose model to ask"
        raise InputError(f"it lies in the project {there}; {advice}")
    root = folder or there or here
    return existing_project(root) if root else None


def is_own(origin: Layout | None, folder: Path | None) -> bool:
    """Whether the user named this project or is in it, so that its code may be imported."""
    return bool(folder) or (origin is not None and origin.root == find_root(Path.cwd()))


@contextmanager
def recording(
    path: Path, origin: Layout, model: str | None, *, private_state: bool
) -> Iterator[Recorder]:
    """A new recording in a copy of `origin`. The caller saves it."""
    cassette.check_replaceable(path, by_test=False)
    with closing(Throwaway()) as place:
        place.copy(origin, project_files(origin, private_state=private_state))
        yield Recorder(path, place, "all", None, Cassette(date=date.today(), model=model))


@contextmanager
def playing(
    path: Path,
    origin: Layout | None,
    mode: RecordMode = "none",
    model: str | None = None,
    *,
    is_own_project: bool = False,
) -> Iterator[Recorder]:
    """A cassette in play, from its starting state, with the agents of `origin` or else its own.

    A replay imports the tools/ of `origin` only if it `is_own_project`.
    """
    recorded = cassette.load(path)
    if recorded.test:
        fault = f"{path} belongs to the test {recorded.test}, which sets up its project"
        raise InputError(f"{fault}. Run that test; pytest's --reyn-record=changed refreshes it")
    if mode != "none" and origin is None:
        raise InputError("a live model is chosen by a project: run this in one, or pass --project")
    if mode != "none" and recorded.model and not model:
        raise InputError(f"{path} was recorded with `--model {recorded.model}`; pass --model again")
    remedy = ["reyn", "cassette", "refresh", os.path.relpath(path)]
    if origin and not Path.cwd().is_relative_to(origin.root):
        remedy += ["--project", os.path.relpath(origin.root)]
    if recorded.model:
        remedy += ["--model", recorded.model]
    with closing(Throwaway()) as place:
        if origin:
            place.copy(origin, project_files(origin))
        else:
            place.restore(recorded.project, DEFINITION, path)
        place.restore(recorded.start, PRIVATE_STATE, path)
        new = Cassette(date=recorded.date, model=model or recorded.model)
        yield Recorder(path, place, mode, recorded, new, shlex.join(remedy), is_own_project)


def session_of(project: Project, turn: Turn) -> Session:
    return project.session(turn.agent, turn.conversation, user=turn.sender, channel=turn.channel)


async def play(recorder: Recorder) -> None:
    """Send the recorded messages again. Only a turn that failed then may fail now."""
    async with recorder.open_project() as project:
        for number, turn in enumerate(recorder.recorded_turns, 1):
            session = session_of(project, turn)
            try:
                result = await recorder.send(session, turn.user)
                failures = result.failures
                if result.pending and not turn.pending:
                    failures += (
                        f"{result.pending[0].tool} needs an approval that is not recorded",
                    )
            except RouterError as error:
                failures = (str(error),)
            if recorder.losses:
                break
            if failures and not turn.failed:
                fault = f"{recorder.path} is kept, since turn {number} now fails: {failures[0]}"
                advice = "If that is intended, record it anew with `reyn chat --record`"
                raise DecisionError(f"{fault}. {advice}")
    recorder.assert_finished()
