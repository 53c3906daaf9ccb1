"""Cassettes that hold their own messages: recording a chat, verifying, and refreshing."""

import os
import shlex
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import date
from pathlib import Path

from router.errors import DecisionError, InputError, RouterError
from router.layout import Layout
from router.replay import cassette
from router.replay.cassette import Cassette
from router.replay.copying import DEFINITION, PRIVATE_STATE, project_files
from router.replay.tape import RecordMode, Tape
from router.replay.throwaway import Throwaway


@contextmanager
def recording(
    path: Path, origin: Layout, model: str | None, *, private_state: bool
) -> Iterator[Tape]:
    """A blank tape over a copy of `origin`. The caller saves it."""
    cassette.check_replaceable(path, by_test=False)
    with closing(Throwaway()) as place:
        place.copy(origin, project_files(origin, private_state=private_state))
        yield Tape(path, place, "all", None, Cassette(date=date.today(), model=model))


@contextmanager
def playing(
    path: Path, origin: Layout | None, mode: RecordMode = "none", model: str | None = None
) -> Iterator[Tape]:
    """The cassette's tape, over its starting state and the agents of `origin`, or else its own."""
    recorded = cassette.load(path)
    if recorded.test:
        raise InputError(
            f"{path} belongs to the test {recorded.test}, which sets up its project. Run that"
            " test; pytest's --reyn-record=changed refreshes it"
        )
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
        yield Tape(path, place, mode, recorded, new, shlex.join(remedy))


async def play(tape: Tape) -> None:
    """Send the recorded messages again. Only a turn that failed then may fail now."""
    async with tape.open_project() as project:
        for number, turn in enumerate(tape.recorded.turns if tape.recorded else (), 1):
            session = project.session(turn.agent, turn.conversation)
            try:
                failures = (await tape.send(session, turn.user)).failures
            except RouterError as error:
                failures = (str(error),)
            if tape.losses:
                break
            if failures and not turn.failed:
                raise DecisionError(
                    f"{tape.path} is kept, since turn {number} now fails: {failures[0]}."
                    " If that is intended, record it anew with `reyn chat --record`"
                )
    tape.assert_finished()
