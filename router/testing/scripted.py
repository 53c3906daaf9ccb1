"""A model that says what a test tells it to, and short ways to write the steps."""

import asyncio
import inspect
from collections import deque
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from typing import Any, NamedTuple

from router.errors import InputError, MismatchError, ModelError
from router.models.base import Completion, Request, TextSink
from router.text import Json, compact_json


class Delay(NamedTuple):
    """A step that waits before it takes another."""

    seconds: float
    then: "ScriptStep"


ScriptStep = Json | str | Completion | Exception | Delay
Rule = Callable[[Request], ScriptStep | Awaitable[ScriptStep]]
Script = Sequence[ScriptStep] | ScriptStep | Rule


def reply(text: str = "OK.", **fields: object) -> Json:
    """Answer. `fields` go into the decision, as in `ops=[op("write", …)]`."""
    return {"intent": "reply", **fields, "reply_text": text}


def remember(name: str, description: str, *, say: str = "Saved.", **fields: str) -> Json:
    """Save a fact and answer. `fields` may be `layer`, `type` and `body`."""
    return reply(say, remember=[{"name": name, "description": description, **fields}])


def hand_over(*agents: str, request: str = "") -> Json:
    """Let other agents answer. With no `request`, they get the incoming message."""
    messages = [{"to": agent, "request": request} for agent in agents]
    return {"intent": "delegate", "messages_to_agents": messages}


def consult(*agents: str, request: str = "") -> Json:
    """Ask other agents; the next step is the act phase, with their answers."""
    return {**hand_over(*agents, request=request), "intent": "act"}


def act(*ops: Json) -> Json:
    """Run ops; the next step is the act phase, with their results."""
    return {"intent": "act", "ops": list(ops)}


def op(name: str, path: str, **fields: object) -> Json:
    return {"kind": "file", "op": name, "path": path, **fields}


def recall(query: str, source: str = "memory") -> Json:
    """The op that searches `memory` or `docs`."""
    return {"kind": "recall", "op": source, "query": query}


def call(tool: str, /, **arguments: object) -> Json:
    """Call a tool; the next step is the act phase, with its result."""
    return act({"op": "call", "tool": tool, "arguments": arguments})


def raw(text: str, finish_reason: str = "stop") -> Completion:
    """Output exactly as given, be it a decision or not."""
    return Completion(text, finish_reason)


def error(message: str = "a scripted failure", status: int | None = 403) -> ModelError:
    """A provider's error. After one that is retried, such as 429, the retry takes the next step."""
    return ModelError(message, status=status, retry_after=0)


def delay(seconds: float, then: ScriptStep = "OK.") -> Delay:
    return Delay(seconds, then)


class ScriptedModel(AbstractContextManager["ScriptedModel"]):
    """A model that plays a script. Each agent takes the steps under its name, the rest `steps`.

    A plain string is a reply. A function of the request, in place of steps, answers every call.
    """

    def __init__(self, /, *steps: ScriptStep | Rule, **agents: Script) -> None:
        self.requests: list[Request] = []
        self._scripts: dict[str | None, deque[ScriptStep | Rule]] = {}
        self._last_step: dict[str | None, tuple[str, ScriptStep]] = {}
        self._unexpected: MismatchError | None = None
        self.check_output: Callable[[Request, str], None] | None = None
        self.extend(*steps, **agents)

    def extend(self, /, *steps: ScriptStep | Rule, **agents: Script) -> None:
        for owner, script in ((None, steps), *agents.items()):
            queue = self._scripts.setdefault(owner, deque())
            for step in _flattened(script):
                if queue and callable(queue[-1]):
                    raise InputError("a function answers every call, so no step can follow it")
                if step in (reply, remember, hand_over, consult, act, call, raw, error, delay):
                    raise InputError(f"{step.__name__} is a builder: call it")
                queue.append(step)

    async def complete(self, request: Request, on_text: TextSink | None = None) -> Completion:
        self.requests.append(request)
        step = await self._next_step(request)
        while isinstance(step, Delay):
            await asyncio.sleep(step.seconds)
            step = step.then
        if isinstance(step, Exception):
            raise step
        if isinstance(step, dict | str):
            step = Completion(compact_json(reply(step) if isinstance(step, str) else step))
        if not isinstance(step, Completion):
            raise MismatchError(f"the step for {_caller(request)} is no decision: {step!r}")
        if self.check_output:
            self.check_output(request, step.text)
        if on_text:
            on_text(step.text)
        return step

    def assert_finished(self) -> None:
        """Fail if a step was never taken, or an unexpected call was caught along the way."""
        if self._unexpected:
            raise self._unexpected
        unused = []
        for owner, script in self._scripts.items():
            steps = [step for step in script if not (callable(step) and owner in self._last_step)]
            if steps:
                agent, last = self._last_step.get(owner, (owner or "any agent", ""))
                acting = isinstance(last, dict) and last.get("intent") == "act"
                phase = "act" if acting else "classify"
                more = f", and {len(steps) - 1} more" if steps[1:] else ""
                unused.append(f"unused step for {agent} in phase {phase}: {steps[0]!r}{more}")
        if unused:
            calls = ", ".join(f"{r.agent}/{r.phase}" for r in self.requests) or "none"
            raise MismatchError("\n".join([*unused, f"Calls made: {calls}"]))

    def __exit__(self, failure: object, *_: object) -> None:
        if failure is None:
            self.assert_finished()

    async def _next_step(self, request: Request) -> ScriptStep:
        owner = request.agent if request.agent in self._scripts else None
        if not (script := self._scripts[owner]):
            named = ", ".join(filter(None, self._scripts)) or "nobody"
            self._unexpected = MismatchError(
                f"unexpected call by {_caller(request)}: no step is left for it (scripts are named"
                f" for {named}). The request ends:\n{request.messages[-1].content[-500:]}"
            )
            raise self._unexpected
        step = script[0]
        if callable(step):
            answer = step(request)
            step = await answer if inspect.isawaitable(answer) else answer
        else:
            script.popleft()
        self._last_step[owner] = request.agent, step
        return step


def _flattened(script: object) -> Iterator[Any]:
    if isinstance(script, list | tuple) and not isinstance(script, Delay):
        for item in script:
            yield from _flattened(item)
    else:
        yield script


def _caller(request: Request) -> str:
    return f"{request.agent} in phase {request.phase}"
