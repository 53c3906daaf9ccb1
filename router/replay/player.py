"""Cassettes that hold their own messages: recording a chat, verifying, and refreshing."""

import os
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from router.errors import InputError, ModelError, RouterError
from router.layout import Layout
from router.replay import cassette
from router.replay.tape import RecordMode, Tape
from router.replay.throwaway import DEFINITION, PRIVATE_STATE, Throwaway


@contextmanager
def recording(
    path: Path, origin: Layout, model: str | None, *, private_state: bool
) -> Iterator[Tape]:
    """A blank tape over a copy of `origin`. The caller saves it."""
    if path.exists() and cassette.MARK.encode() not in path.read_bytes()[:1000]:
        raise InputError(f"{path} exists and is not a cassette; name another file")
    place = Throwaway()
    try:
        place.copy(origin, private_state=private_state)
        yield Tape(path, place, "all", None, remedy="", model=model)
    finally:
        place.remove()


@contextmanager
def playing(
    path: Path, origin: Layout | None, mode: RecordMode = "none", model: str | None = None
) -> Iterator[Tape]:
    """The cassette's tape, over its starting state and the agents of `origin`, or else its own."""
    recorded = cassette.load(path)
    if recorded.test:
        raise InputError(
            f"{path} belongs to a test, which sets up its project. Run `pytest {recorded.test}`,"
            " with --reyn-record=changed to refresh it"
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
    place = Throwaway()
    try:
        if origin:
            place.copy(origin)
        else:
            place.restore(recorded.project, DEFINITION, path)
        place.restore(recorded.start, PRIVATE_STATE, path)
        yield Tape(
            path, place, mode, recorded, remedy=shlex.join(remedy), model=model or recorded.model
        )
    finally:
        place.remove()


async def play(tape: Tape) -> None:
    """Send the recorded messages again. A turn that failed then must fail in the same way."""
    async with tape.open_project() as project:
        for number, turn in enumerate(tape.recorded.turns if tape.recorded else (), 1):
            failure: RouterError | None = None
            try:
                await tape.send(project.session(turn.agent, turn.conversation), turn.user)
            except RouterError as error:
                failure = error
            if failure and len(tape.new.turns) < number:
                raise failure
            if tape.live_calls and tape.provider_error:
                raise failure or ModelError(f"the model failed: {tape.provider_error}")
    tape.assert_finished()
