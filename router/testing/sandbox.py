"""A throwaway project for one test: set it up, send messages, and read plain values back."""

import asyncio
import os
from datetime import date
from pathlib import Path
from typing import Self

import msgspec

from router import documents
from router.errors import InputError, MismatchError, ModelError
from router.journal.events import read_events
from router.journal.history import History
from router.layout import DEFAULT_AGENT, MAIN_CONVERSATION, PROFILE, SHARED_MEMORY, agent_memory
from router.memory.layer import Layer
from router.messages import EntryType, Fact, Json, Request, TurnResult
from router.models.scripted import Rule, Script, ScriptedModel, ScriptStep
from router.project import Project
from router.replay import cassette
from router.replay.tape import RecordMode, Tape
from router.replay.throwaway import SETTINGS, Throwaway
from router.scaffold import existing_project

StrPath = str | os.PathLike[str]
# Making and removing folders on a disk takes a fifth of a test's time.
_IN_MEMORY = "/dev/shm" if "TMPDIR" not in os.environ and os.access("/dev/shm", os.W_OK) else None


class Sandbox:
    """Starts with one agent, `default`, or as a copy of `project` without its private state.

    No live model is called, unless `record` or `live` says so. Use it with `with`: leaving checks
    that the script or cassette was used up, and writes a new recording.
    """

    def __init__(
        self,
        project: StrPath | None = None,
        *,
        record: RecordMode = "none",
        live: bool = False,
        test: tuple[str, Path] | None = None,
    ) -> None:
        """`test` is the id of the test that runs it, and the usual place of its cassette."""
        self.today = date.today()
        self.tape: Tape | None = None
        self._record = record
        self._live = live
        self._test = test
        self._script: ScriptedModel | None = None
        self._project: Project | None = None
        self._loop: asyncio.AbstractEventLoop | None = None
        self._place = Throwaway(_IN_MEMORY)
        self.root = self._place.layout.root
        try:
            if project is None:
                self.write(f".reyn/agents/{DEFAULT_AGENT}/{PROFILE}", f"name: {DEFAULT_AGENT}\n")
            else:
                self._place.copy(existing_project(Path(project)))
        except BaseException:
            self.close()
            raise

    def write(self, path: str, content: str | bytes) -> None:
        """Put any file in the project, by its path from the root."""
        self._place.write(path, content)
        self._project = None

    def settings(self, **values: object) -> None:
        current = documents.parse_yaml(self._place.given.get(SETTINGS, b"").decode(), SETTINGS)
        self.write(SETTINGS, documents.dump_yaml(current | values))

    def agent(self, name: str, role: str = "", **profile: object) -> None:
        text = documents.dump_yaml({"name": name, "role": role, **profile})
        self.write(f".reyn/agents/{name}/{PROFILE}", text)

    def topology(self, name: str, kind: str, members: list[str], leader: str | None = None) -> None:
        text = documents.dump_yaml(
            {"name": name, "kind": kind, "members": members, "leader": leader}
        )
        self.write(f".reyn/topologies/{name}.yaml", text)

    def remember(
        self,
        name: str,
        description: str,
        body: str = "",
        *,
        type: EntryType = "user",
        agent: str | None = None,
    ) -> None:
        """Put an entry in the shared layer, or in that of `agent`."""
        folder = agent_memory(agent) if agent else SHARED_MEMORY
        layer = Layer(self.root / folder)
        with layer.locked():
            entry = layer.entry_for(Fact(type=type, name=name, description=description, body=body))
            self.write(f"{folder}/{entry.slug}.md", entry.text())

    def file(self, path: str, content: str | bytes, agent: str = DEFAULT_AGENT) -> None:
        """Put a file in an agent's workspace."""
        self.write(f".reyn/agents/{agent}/workspace/{path}", content)

    def script(self, /, *steps: ScriptStep | Rule, **agents: Script) -> None:
        """Add steps, as ScriptedModel takes them."""
        if self.tape:
            raise InputError("a test uses a script or a cassette, not both")
        if self._script is None:
            self._script, self._project = ScriptedModel(), None
        self._script.extend(*steps, **agents)

    def cassette(self, path: StrPath | None = None) -> None:
        """Answer from a cassette. Under pytest, its path follows from the test's name."""
        if self._script or self.tape:
            raise InputError("a test uses one script or one cassette")
        test, usual = self._test or ("", None)
        if (file := Path(path) if path else usual) is None:
            raise InputError("outside pytest, a cassette needs a path")
        recorded = cassette.load(file) if self._record != "all" and file.exists() else None
        remedy = f"pytest '{test}' --reyn-record=changed" if test else 'Sandbox(record="changed")'
        self.tape = Tape(file, self._place, self._record, recorded, remedy=remedy, test=test or "-")
        self._project = None

    def send(
        self, text: str, agent: str | None = None, conversation: str = MAIN_CONVERSATION
    ) -> TurnResult:
        __tracebackhide__ = True
        if asyncio._get_running_loop():
            raise InputError("in async code, use `await asend(…)`")
        self._loop = self._loop or asyncio.new_event_loop()
        try:
            return self._loop.run_until_complete(self.asend(text, agent, conversation))
        except MismatchError as mismatch:
            raise mismatch.with_traceback(None) from None

    async def asend(
        self, text: str, agent: str | None = None, conversation: str = MAIN_CONVERSATION
    ) -> TurnResult:
        __tracebackhide__ = True
        project = self._project = self._project or self._open()
        session = project.session(agent, conversation)
        try:
            return await (self.tape.send(session, text) if self.tape else session.send(text))
        except MismatchError as mismatch:
            raise mismatch.with_traceback(None) from None
        finally:
            if self._live or self._record != "none":
                await project.aclose()

    @property
    def requests(self) -> list[Request]:
        """What the script or cassette was asked, in order."""
        double = self._script or self.tape
        return double.requests if double else []

    def memory(self, agent: str | None = None) -> dict[str, str]:
        """The description of each entry by its name, in the shared layer or that of `agent`."""
        layer = Layer(self.root / (agent_memory(agent) if agent else SHARED_MEMORY))
        return {entry.name: entry.description for entry in layer.entries()}

    def files(self, agent: str = DEFAULT_AGENT) -> dict[str, str]:
        """The text of each file in an agent's workspace, by its path there."""
        prefix = f".reyn/agents/{agent}/workspace/"
        written = self._place.effects().items()
        return {
            path.removeprefix(prefix): text for path, text in written if path.startswith(prefix)
        }

    def history(
        self, agent: str = DEFAULT_AGENT, conversation: str = MAIN_CONVERSATION
    ) -> list[Json]:
        lines = History(self._place.layout.history(agent, conversation)).newest_first()
        return [msgspec.structs.asdict(line) for line in lines][::-1]

    def events(self, *types: str) -> list[Json]:
        """Each event's data with its `type`, oldest first."""
        found = read_events(self._place.layout.events, types=types)
        return [{"type": event.type, **event.data} for event in found]

    def finish(self) -> bool:
        """Check that nothing is left unused. Returns whether a cassette was written."""
        __tracebackhide__ = True
        if self._script:
            self._script.assert_finished()
        if self.tape is None:
            return False
        self.tape.assert_finished()
        if self._record == "none" or not self.requests:
            return False
        if self.tape.live_calls and (error := self.tape.provider_error):
            raise ModelError(f"{self.tape.path} is not written, since the model failed: {error}")
        return self.tape.save()

    def close(self) -> None:
        if self._loop:
            self._loop.close()
        self._place.remove()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        try:
            if failure is None:
                self.finish()
        finally:
            self.close()

    def _open(self) -> Project:
        if self.tape:
            return self.tape.open_project()
        model = self._script or (None if self._live else ScriptedModel(_refuse_live_call))
        return Project(self._place.layout, model, lambda: self.today, origin=self._place.origin)


def _refuse_live_call(request: Request) -> ScriptStep:
    raise MismatchError(
        f"{request.agent} called a model in phase {request.phase}, and live calls are off."
        " Use script() or cassette(), or allow them with --reyn-live or Sandbox(live=True)"
    )
