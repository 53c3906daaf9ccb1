"""A throwaway project for one test: set it up, send messages, and read plain values back."""

import os
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import AbstractContextManager, closing
from datetime import date
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from router.access.approval import Approval
from router.access.people import Person, checked_id, enrol
from router.agents.store import RegistryStore
from router.definitions import Agent, functions_of, with_documents_located
from router.errors import ConfigError, InputError, MismatchError
from router.journal.event_log import read_events
from router.journal.history import History
from router.memory.entry import EntryType, Fact
from router.memory.layer import Layer
from router.models.base import Request
from router.project import Project
from router.replay import cassette
from router.replay.cassette import Cassette
from router.replay.copying import SETTINGS, Contents, project_files
from router.replay.recorder import Recorder, RecordMode
from router.replay.throwaway import Throwaway
from router.scaffold import existing_project
from router.session.result import TurnResult
from router.settings import Settings, load_settings
from router.storage import documents, threads
from router.storage.layout import DEFAULT_AGENT, PROFILE, SHARED_MEMORY, Layout, person_folder
from router.storage.layout import MAIN_CONVERSATION as MAIN
from router.testing.fakes import Fake
from router.testing.loop import OwnLoop, is_in_async_code
from router.testing.scripted import Rule, Script, ScriptedModel, ScriptStep
from router.testing.toolbox import SandboxTools, ToolSetUp, as_callback
from router.text import Json
from router.toolbox.modules import Functions
from router.toolbox.project_tools import ProjectTools

StrPath = str | os.PathLike[str]
# Making and removing folders on a disk takes a fifth of a test's time.
_IN_MEMORY = "/dev/shm" if "TMPDIR" not in os.environ and os.access("/dev/shm", os.W_OK) else None


class Test(NamedTuple):
    """A pytest test: its id, its cassette's usual place, and the project around it.

    A run's tests share `projects_read`, so each project is read once.
    """

    id: str
    cassette: Path
    project: Callable[[], Path | None]
    projects_read: dict[StrPath, tuple[Layout, Contents]]


class Sandbox(AbstractContextManager["Sandbox"]):
    """A throwaway project: a copy of `project` without its private state, or one agent, `default`.

    No live model is called, unless `record` or `live` says so. Use it with `with`: leaving checks
    that the script or cassette was used up, and writes a new recording.
    """

    def __init__(
        self,
        project: StrPath | None = None,
        *,
        record: RecordMode = "none",
        live: bool = False,
        test: Test | None = None,
    ) -> None:
        self.today = date.today()
        self.recorder: Recorder | None = None
        self._record = record
        self._live = live
        self._test = test
        self._script: ScriptedModel | None = None
        self._project: Project | None = None
        self._tools = ToolSetUp()
        self._functions: Functions = {}
        self._toolboxes: list[SandboxTools] = []
        self._loop = OwnLoop()
        self._place = Throwaway(_IN_MEMORY)
        self.root = self._place.layout.root
        try:
            if project is None:
                self.write(f".reyn/agents/{DEFAULT_AGENT}/{PROFILE}", f"name: {DEFAULT_AGENT}\n")
                # It marks the folder as a project. Not being given, it is in no cassette.
                (self.root / SETTINGS).touch()
            else:
                read = test.projects_read if test else {}
                if project not in read:
                    origin = existing_project(Path(project))
                    read[project] = origin, project_files(origin)
                self._place.copy(*read[project])
        except BaseException:
            self.close()
            raise

    def write(self, path: str, content: str | bytes) -> None:
        """Put any file in the project, by its path from the root."""
        self._place.write(path, content)
        self._project = None

    def settings(self, **values: object) -> None:
        documents.report_unknown_keys(values, Settings, "settings()", closed=("",))
        self.write(SETTINGS, documents.dump_yaml(self._settings() | values))

    def agents(self, *agents: Agent) -> None:
        """Add agents that are defined in code. Their tools run only if they are allowed."""
        self._functions |= functions_of(agents)
        for agent in agents:
            self.agent(**with_documents_located(agent.profile(), self.root))

    def agent(self, name: str | Agent, role: str = "", **profile: Any) -> None:
        if isinstance(name, Agent):
            self.agents(name)
            return
        text = documents.dump_yaml({"name": name, "role": role, **profile})
        self.write(f".reyn/agents/{name}/{PROFILE}", text)

    def topology(self, name: str, kind: str, members: list[str], leader: str | None = None) -> None:
        fields = {"name": name, "kind": kind, "members": members, "leader": leader}
        self.write(f".reyn/topologies/{name}.yaml", documents.dump_yaml(fields))

    def remember(
        self,
        name: str,
        description: str,
        body: str = "",
        *,
        type: EntryType = "user",
        agent: str | None = None,
        **who: str,
    ) -> None:
        """Put an entry in the shared layer, that of `agent`, or that of a `user` on a `channel`."""
        folder = self._layer(agent, who)
        with (layer := Layer(self.root / folder)).locked():
            fact = Fact(type=type, name=name, description=description, body=body)
            entry, _ = layer.entry_for(fact, was_shown=lambda text: True)
            self.write(f"{folder}/{entry.slug}.md", entry.text())

    def file(self, path: str, content: str | bytes, agent: str = DEFAULT_AGENT, **who: str) -> None:
        """Put a file in the workspace of an agent or a `user`."""
        self.write(f"{self._home(agent, who)}/workspace/{path}", content)

    def tool(
        self,
        name: str,
        result: object,
        *,
        read_only: bool | None = None,
        parameters: Json | None = None,
        description: str | None = None,
    ) -> None:
        """Supply a fake tool: a value to give, an exception to raise, or a function to call.

        It has the spec of the project's tool of that name, if there is one, but for what is given.
        """
        if not isinstance(name, str) or not name or "*" in name:
            raise InputError('a fake has the name of one tool, as in tool("order", "shipped")')
        given = {"read_only": read_only, "parameters": parameters, "description": description}
        overrides = {key: value for key, value in given.items() if value is not None}
        self._tools.fakes[name] = Fake(name, result, overrides)

    def allow_tools(self, *names: str) -> None:
        """Let the project's real tools of these names run. `*` stands for any text."""
        if not all(isinstance(name, str) for name in names):
            raise InputError('allow_tools takes names, as in allow_tools("order", "git.*")')
        self._tools.allowed += names

    def script(self, /, *steps: ScriptStep | Rule, **agents: Script) -> None:
        """Add steps, as ScriptedModel takes them."""
        if self.recorder:
            raise InputError("a test uses a script or a cassette, not both")
        if self._script is None:
            self._script, self._project = ScriptedModel(), None
            self._script.check_output = self._check_output
        self._script.extend(*steps, **agents)

    def cassette(self, path: StrPath | None = None) -> None:
        """Answer from a cassette. Under pytest, its path follows from the test's name."""
        if self._script or self.recorder:
            raise InputError("a test uses one script or one cassette")
        test = self._test
        if (file := Path(path) if path else test and test.cassette) is None:
            raise InputError("outside pytest, a cassette needs a path")
        cassette.check_replaceable(file, by_test=True)
        try:
            recorded = cassette.load(file) if file.exists() else None
        except ConfigError:
            if self._record != "all":
                raise
            recorded = None
        self._borrow_models()
        name, remedy = file.name, 'Sandbox(record="changed")'
        if test:
            name, remedy = test.id, f"pytest '{test.id}' --reyn-record=changed"
        new = Cassette(test=name, date=recorded.date if recorded else self.today)
        self.recorder = Recorder(file, self._place, self._record, recorded, new, remedy)
        self._project = None

    def send(
        self, text: str, agent: str | None = None, conversation: str = MAIN, **options: Any
    ) -> TurnResult:
        """Run one turn. `user` and `channel` say whose it is, and other `options` go to `send`.

        `approve` is True, False, or a function of the approval, sync or async.
        """
        __tracebackhide__ = True
        return self._run("asend", lambda: self.asend(text, agent, conversation, **options))

    async def asend(
        self, text: str, agent: str | None = None, conversation: str = MAIN, **options: Any
    ) -> TurnResult:
        __tracebackhide__ = True
        who = {key: options.pop(key) for key in ("user", "channel") if key in options}
        session = self._opened().session(agent, conversation, **who)
        options["approve"] = as_callback(options.get("approve"))
        if self.recorder:
            return await self._turn(self.recorder.send(session, text, **options))
        return await self._turn(session.send(text, **options))

    def approvals(self) -> list[Approval]:
        """All that waits for consent, oldest first."""
        return self._opened().approvals()

    def decide(
        self, approval: Approval | str, approved: bool, reason: str = "", **options: Any
    ) -> TurnResult:
        """Answer an approval that waits, or its id, and run the rest of its turn."""
        __tracebackhide__ = True
        return self._run("adecide", lambda: self.adecide(approval, approved, reason, **options))

    async def adecide(
        self, approval: Approval | str, approved: bool, reason: str = "", **options: Any
    ) -> TurnResult:
        __tracebackhide__ = True
        if not isinstance(approval, Approval | str):
            raise InputError("decide takes one approval or its id, such as result.pending[0]")
        project, id = self._opened(), approval if isinstance(approval, str) else approval.id
        decide = self.recorder.decide if self.recorder else project.decide
        return await self._turn(decide(id, approved, reason, **options))

    @property
    def calls(self) -> list[tuple[str, Json]]:
        """The name and arguments of each tool that ran, in order."""
        return list(self._tools.calls)

    @property
    def requests(self) -> list[Request]:
        """What the script or cassette was asked, in order."""
        double = self._script or self.recorder
        if double is None and self._live:
            raise InputError("only a script or a cassette keeps its requests")
        return double.requests if double else []

    def memory(self, agent: str | None = None, **who: str) -> dict[str, str]:
        """The description of each entry by its name, in the layer that `remember` would use."""
        folder = self._layer(agent and self._existing(agent), who)
        return {entry.name: entry.description for entry in Layer(self.root / folder).read()}

    def files(self, agent: str = DEFAULT_AGENT, **who: str) -> dict[str, str]:
        """The text of each file in the workspace of an agent or a `user`, by its path there."""
        prefix = f"{self._home(self._existing(agent), who)}/workspace/"
        texts = self._place.effects()
        return {path.removeprefix(prefix): texts[path] for path in texts if path.startswith(prefix)}

    def history(
        self, agent: str = DEFAULT_AGENT, conversation: str = MAIN, **who: Any
    ) -> list[Json]:
        history = History(self._place.layout.history(self._existing(agent), conversation))
        if who:
            history = self._opened().session(agent, conversation, **who).history
        return [msgspec.structs.asdict(line) for line in history.newest_first()][::-1]

    def events(self, *types: str) -> list[Json]:
        """Each event's data with its `type`, oldest first."""
        found = read_events(self._place.layout.events, types=types)
        return [{"type": event.type, **event.data} for event in found]

    def assert_finished(self) -> None:
        """Check that the script or cassette was used up."""
        __tracebackhide__ = True
        if self._tools.mismatch:
            raise self._tools.mismatch
        if double := self._script or self.recorder:
            double.assert_finished()

    def close(self) -> None:
        self._loop.close(self._end_servers if self._tools.allowed else None)
        self._place.close()

    def __exit__(self, failure: object, *_: object) -> None:
        with closing(self):
            if failure is None:
                self.assert_finished()
                if self.recorder:
                    self.recorder.save()

    def _run(self, name: str, turn: Callable[[], Coroutine[Any, Any, TurnResult]]) -> TurnResult:
        """Run a turn from sync code. `name` is that of the method for async code."""
        __tracebackhide__ = True
        if is_in_async_code():
            raise InputError(f"in async code, use `await {name}(…)`")
        try:
            return self._loop.run(turn())
        except MismatchError as mismatch:
            raise mismatch.with_traceback(None) from mismatch.__cause__

    async def _turn(self, turn: Awaitable[TurnResult]) -> TurnResult:
        __tracebackhide__ = True
        project = self._opened()
        try:
            with threads.inline():
                return await turn
        except MismatchError as mismatch:
            raise mismatch.with_traceback(None) from mismatch.__cause__
        finally:
            if self._live or self._record != "none":
                await project.pool.aclose()

    async def _end_servers(self) -> None:
        """They last from turn to turn, since a server may keep state."""
        for toolbox in self._toolboxes:
            await toolbox.aclose()

    def _check_output(self, request: Request, output: str) -> None:
        if self._project and self._project.own_tools.server_names:
            patterns = self._project.registry.current().profile(request.agent).tools
            self._toolboxes[-1].check_output(request.agent, patterns, output)

    def _home(self, agent: str, who: dict[str, str]) -> str:
        """The folder of an agent; or of a person, who is then enrolled."""
        if not who:
            return f".reyn/agents/{agent}"
        if "user" not in who or who.keys() - {"user", "channel"}:
            raise TypeError(f"expected `user` and perhaps `channel`, not {', '.join(who)}")
        person = Person(checked_id(who["user"], "user"), who.get("channel", ""))
        enrol(self._place.layout, person)
        return person_folder(person.key)

    def _layer(self, agent: str | None, who: dict[str, str]) -> str:
        return f"{self._home(agent or '', who)}/memory" if agent or who else SHARED_MEMORY

    def _existing(self, agent: str) -> str:
        """A misspelt name must not read as an agent that did nothing."""
        return RegistryStore(self._place.layout).current().profile(agent).name

    def _borrow_models(self) -> None:
        """A blank project asks the models of the project around the test, unless it names one."""
        if self._place.origin is None and self._test and (root := self._test.project()):
            self._place.origin = existing_project(root)
            # It borrows no tools: having its own, even empty ones, hides the origin's.
            self._place.layout.tools.mkdir(exist_ok=True)
            self._place.layout.mcp.touch()
            theirs = msgspec.to_builtins(load_settings(self._place.origin))
            if "model" not in self._settings():
                keys = ("model", "models", "api_base", "api_key_env")
                self.settings(**{key: theirs[key] for key in keys if key in theirs})

    def _settings(self) -> Json:
        return documents.parse_yaml(self._place.given.get(SETTINGS, b"").decode(), SETTINGS)

    def _opened(self) -> Project:
        self._project = self._project or self._open()
        return self._project

    def _wrap_tools(self, own: ProjectTools) -> SandboxTools:
        self._toolboxes.append(SandboxTools(own, self._tools))
        return self._toolboxes[-1]

    def _open(self) -> Project:
        if self.recorder:
            return self.recorder.open_project(self._wrap_tools, self._functions)
        if self._live and not self._script:
            self._borrow_models()
        model = self._script or (None if self._live else ScriptedModel(_refuse_live_call))
        layout, origin, today = self._place.layout, self._place.origin, lambda: self.today
        tools: Json = {"wrap_tools": self._wrap_tools, "functions": self._functions}
        return Project(layout, model, today, origin=origin, **tools)


def _refuse_live_call(request: Request) -> ScriptStep:
    raise MismatchError(
        f"{request.agent} called a model in phase {request.phase}, and live calls are off."
        " Use script() or cassette(), or allow them with --reyn-live or Sandbox(live=True)"
    )
