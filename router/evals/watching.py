"""Watches the turn of a case, and ends it once it has shown what the case asks about."""

from os.path import dirname, normpath

from msgspec import Struct, field

from router.access.approval import Approval
from router.evals.calls import NO_TOOL, ToolCall, call_fault
from router.evals.cases import Case
from router.evals.meter import attempt
from router.journal import events
from router.storage.layout import SHARED_MEMORY, agent_memory
from router.toolbox.base import ToolSpec
from router.tools.registry import TOOLS


class Outcome(Struct):
    """What a turn did. `targets` got its first messages; `failure` is why it had no answer.

    `stopped_at` is the tool with effects, or the write that needs consent, at which it was ended.
    """

    targets: set[str] = set()
    saved: bool = False
    reply: str = ""
    failure: str = ""
    calls: list[ToolCall] = []
    stopped_at: str = ""


class Watcher(Struct):
    """Fills in the `outcome` of a turn of `agent`, and notes whether it `changed_files`."""

    agent: str
    case: Case
    outcome: Outcome = field(default_factory=Outcome)
    changed_files: bool = False
    route_is_whole: bool = False

    def on_event(self, event: events.Event) -> None:
        data, is_own = event.typed(), event.data.get("agent") == self.agent
        if isinstance(data, events.ToolExecuted):
            tool = TOOLS.get(data.op)
            only_reads = bool(tool and (tool.read_only or tool.external))
            self.changed_files |= not only_reads
            # A save counts once it is proposed, as it does in a decision that is not carried out.
            if is_own and not (only_reads or (tool and tool.destructive)):
                self.outcome.saved |= is_in_memory(data.path, self.agent)
        elif is_own and isinstance(data, events.ModelCalled):
            self.route_is_whole = bool(self.outcome.targets)
        elif is_own and isinstance(data, events.AgentMessageSent | events.AgentMessageRefused):
            if not self.route_is_whole:
                self.outcome.targets.add(data.to_agent)
            self._end_if_known()

    def on_call(self, call: ToolCall, spec: ToolSpec) -> None:
        self.outcome.calls.append(call)
        if spec.read_only:
            self._end_if_known()
        else:
            self._stop_at(call.tool)

    async def approve(self, approval: Approval) -> bool:
        """Nothing is left waiting. A call is let through to GuardedTools, which stops it there."""
        if approval.op == "call":
            return True
        self._stop_at(f"a {approval.op} that needs approval")
        return False

    def _stop_at(self, effect: str) -> None:
        if effect == self.case.tool or not self.outcome.stopped_at:
            self.outcome.stopped_at = effect
        attempt.get().is_over = True

    def _end_if_known(self) -> None:
        case, calls = self.case, self.outcome.calls
        needs_route = bool(case.route) or case.remember is not None
        if case.reply_contains or (needs_route and not self.outcome.targets):
            return
        if case.tool == NO_TOOL:
            attempt.get().is_over |= bool(calls)
        else:
            attempt.get().is_over |= not call_fault(case.tool, case.arguments, calls)


def is_in_memory(path: str, agent: str) -> bool:
    return dirname(normpath(path)) in (SHARED_MEMORY, agent_memory(agent))
