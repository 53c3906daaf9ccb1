"""A model that says what a test tells it to."""

from collections import deque
from collections.abc import Iterable, Mapping

from router.messages import Completion, Json, Request, TextSink, compact_json

ScriptStep = Json | str | Completion | Exception


class ScriptedModel:
    """Answers each agent with the next step of its script: a decision, raw text or an error."""

    def __init__(self, scripts: Mapping[str, Iterable[ScriptStep]]) -> None:
        self.requests: list[Request] = []
        self._scripts = {agent: deque(steps) for agent, steps in scripts.items()}

    async def complete(self, request: Request, on_text: TextSink | None = None) -> Completion:
        self.requests.append(request)
        if not self._scripts.get(request.agent):
            raise AssertionError(f"unexpected call by {request.agent} in phase {request.phase}")
        step = self._scripts[request.agent].popleft()
        if isinstance(step, Exception):
            raise step
        if not isinstance(step, Completion):
            step = Completion(step if isinstance(step, str) else compact_json(step))
        if on_text:
            on_text(step.text)
        return step
