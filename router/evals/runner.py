"""Runs cases through the real session, in a throwaway copy of the project."""

import asyncio
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import aclosing, asynccontextmanager, closing
from functools import cache, cached_property, partial
from itertools import product
from pathlib import Path
from typing import Literal

from msgspec import Struct, field
from msgspec.structs import replace

from router.access.sender import OWNER
from router.agents.store import RegistryStore
from router.errors import DecisionError, InputError, LimitError, ModelError
from router.evals.calls import ToolCall, call_fault
from router.evals.cases import Case, load_cases
from router.evals.following import Follower
from router.evals.guarded_tools import GuardedTools
from router.evals.meter import Attempt, CachingModel, CapReached, Meter, attempt
from router.models.base import Message, Usage
from router.project import Project
from router.replay.copying import Contents, knowledge_files, project_files
from router.replay.throwaway import Throwaway
from router.secrets import Secrets
from router.settings import load_settings
from router.storage.layout import Layout
from router.toolbox.base import ToolSpec
from router.toolbox.project_tools import ProjectTools

UNUSABLE = "(unusable)"


class Variant(Struct, frozen=True):
    """The project with `files` laid over it, None removing one, and perhaps another model."""

    name: str = "current"
    model: str | None = None
    files: Mapping[str, str | None] = field(default_factory=dict)


class Trial(Struct, frozen=True):
    """One run of one case. An `error` is the provider's, and says nothing about the routing.

    In a trial that was scored, `error` is why the turn had no answer.
    """

    case: Case
    status: Literal["scored", "error", "not_run"]
    route: str = ""
    saved: bool = False
    reply: str = ""
    error: str = ""
    gated: bool = False
    usage: Usage = field(default_factory=Usage)
    prompt: tuple[Message, ...] = ()
    ended_empty: bool = False
    calls: tuple[ToolCall, ...] = ()
    stopped_at: str = ""

    @property
    def call_fault(self) -> str:
        return call_fault(self.case.tool, self.case.arguments, self.calls)

    @property
    def faults(self) -> list[str]:
        """The checks that it failed; none if it was not scored."""
        case = self.case
        checks = {
            f"went to {self.route}, not {case.route}": case.route in ("", self.route),
            "gave no answer": not self.error or (self.route == UNUSABLE and bool(case.route)),
            "saved a fact" if self.saved else "saved nothing": case.remember in (None, self.saved),
            self.call_fault: not self.call_fault,
        }
        if not self.stopped_at:
            has_text = case.reply_contains.lower() in self.reply.lower()
            checks[f"the reply lacks “{case.reply_contains}”"] = has_text
        elif case.reply_contains and self.stopped_at != case.tool:
            checks[f"ended at {self.stopped_at}, before any reply"] = False
        return [fault for fault, passed in checks.items() if self.status == "scored" and not passed]


Run = Sequence[Sequence[Trial]]
"""The trials of each case."""


class Evaluator:
    """A runner of cases against one agent of the project `origin`, as messages of its `sender`."""

    def __init__(self, origin: Layout, agent: str | None, meter: Meter, concurrency: int) -> None:
        self.sender = OWNER
        self.origin = origin
        self.meter = meter
        self.registry = RegistryStore(origin).current()
        self.agent = self.registry.enabled_profile(agent).name
        self.routes = [self.agent, *(peer.name for peer in self.registry.reachable(self.agent))]
        self._concurrency = concurrency if meter.max_cost is None else 1
        settings = load_settings(origin)
        self.secrets = Secrets(origin.env, settings.key_variables)
        timeout = settings.limits.tools.timeout
        self._tools = GuardedTools(ProjectTools(origin, origin.cache, self.secrets, timeout))
        self.on_progress: Callable[[str, int, int], None] = lambda name, done, total: None

    def load(self, path: Path) -> list[Case]:
        tools = cache(lambda: asyncio.run(self._reachable_tools()))
        cases = load_cases(path, self.routes, self.registry.profiles, tools)
        return [replace(case, message=self.secrets.redact(case.message)) for case in cases]

    def run(self, variant: Variant, cases: Sequence[Case], repeats: int = 1) -> Run:
        return asyncio.run(self._run(variant, cases, repeats))

    def run_whole(self, variant: Variant, cases: Sequence[Case]) -> Run:
        """Score every case or raise, since a part could mislead a choice. A second run resumes."""
        for (trial,) in (run := self.run(variant, cases)):
            if trial.status == "not_run":
                raise LimitError(CapReached.ADVICE)
            if trial.status == "error" or trial.ended_empty:
                advice = "Run it again to go on, or remove that case"
                raise ModelError(f"{trial.case.where}: {trial.error}. {advice}")
        return run

    async def _reachable_tools(self) -> dict[str, ToolSpec]:
        """Those of every agent that a turn could get to."""
        reached, waiting = {self.agent}, [self.agent]
        while waiting:
            new = {peer.name for peer in self.registry.reachable(waiting.pop())} - reached
            reached |= new
            waiting += new
        found: dict[str, ToolSpec] = {}
        async with aclosing(self._tools.live) as live:
            for name in sorted(reached):
                found.update(await live.tools(self.registry.profile(name).tools))
        return found

    async def _run(self, variant: Variant, cases: Sequence[Case], repeats: int) -> Run:
        trials: dict[tuple[int, int], Trial] = {}
        waiting = product(range(repeats), enumerate(cases))

        async def work(follower: Follower) -> None:
            for repeat, (number, case) in waiting:
                attempt.set(Attempt(repeat))
                name = f"case-{number}-{repeat}"
                trials[number, repeat] = await self._trial(follower, case, name)
                self.on_progress(variant.name, len(trials), len(cases) * repeats)

        async with aclosing(self._tools.live), self.opened(variant) as project:
            # The embedded model answers one at a time, and waiting counts against its deadline.
            session = project.session(self.agent)
            workers = 1 if session.model.runs_locally else self._concurrency
            if session.model.runs_locally:
                await session.open_model()
            follower = Follower(self.agent, self.sender, project, partial(self.opened, variant))
            try:
                async with aclosing(follower), asyncio.TaskGroup() as group:
                    for _ in range(workers):
                        group.create_task(work(follower))
            except BaseExceptionGroup as errors:
                raise errors.exceptions[0] from None
        return [[trials[n, repeat] for repeat in range(repeats)] for n in range(len(cases))]

    @cached_property
    def _files(self) -> Contents:
        """Read once, so that every case and variant meets the same project."""
        return project_files(self.origin) | knowledge_files(self.origin, self.sender.key)

    @asynccontextmanager
    async def opened(self, variant: Variant) -> AsyncIterator[Project]:
        with closing(Throwaway()) as place:
            place.copy(self.origin, self._files)
            for path, text in variant.files.items():
                if text is None:
                    (place.layout.root / path).unlink(missing_ok=True)
                else:
                    place.write(path, text)
            project = Project(
                place.layout,
                variant.model,
                intercept=partial(CachingModel, meter=self.meter),
                origin=self.origin,
                wrap_tools=lambda own: self._tools,
            )
            async with project:
                yield project

    async def _trial(self, follower: Follower, case: Case, name: str) -> Trial:
        """Run a case in the conversation `name`."""
        try:
            outcome = await follower.outcome(case, name)
        except CapReached:
            return Trial(case, "not_run")
        except ModelError as error:
            # Every other case would meet the same.
            unreachable = error.status is None and not self.meter.answered
            if unreachable or error.status in (401, 403, 404):
                raise
            return Trial(case, "error", error=str(error))
        except (DecisionError, LimitError, InputError) as error:
            return replace(self._scored(case, UNUSABLE), error=str(error))
        route = "+".join(sorted(outcome.targets)) or (UNUSABLE if outcome.failure else self.agent)
        trial = self._scored(case, route)
        return replace(
            trial,
            error=outcome.failure,
            saved=outcome.saved,
            reply=outcome.reply,
            gated=not trial.prompt,
            calls=tuple(outcome.calls),
            stopped_at=outcome.stopped_at,
        )

    def _scored(self, case: Case, route: str) -> Trial:
        """Its prompt is what the classify phase was first asked; nothing if the gate decided."""
        calls, asker = attempt.get(), (self.agent, "classify")
        prompts = (r.messages for r in calls.requests if (r.agent, r.phase) == asker)
        trial = Trial(case, "scored", route, usage=calls.usage, prompt=next(prompts, ()))
        return replace(trial, ended_empty=calls.ended_empty)
