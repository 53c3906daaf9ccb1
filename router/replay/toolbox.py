"""Answers tool calls and approvals from a cassette, and records those that are new."""

import asyncio
from typing import TYPE_CHECKING, Generic, NoReturn, TypeVar

from msgspec.json import decode
from msgspec.structs import replace

from router.access.approval import Approval, Approve, is_granted
from router.errors import ToolError, ToolFaultError, log
from router.replay import differences, tool_lists
from router.replay.cassette import Turn
from router.replay.live_tools import LiveTools
from router.replay.tool_records import (
    RecordedApproval,
    RecordedTool,
    ToolCall,
    ToolList,
    arguments_text,
)
from router.text import Json, clip, shortened
from router.toolbox.base import Context, ToolSet

if TYPE_CHECKING:
    from router.replay.recorder import Recorder

Record = TypeVar("Record", ToolCall, RecordedApproval)

# Replay does no waiting, so this many rounds of the event loop let any earlier call be made.
ROUNDS_TO_WAIT = 200
MAX_FAILURE_TOKENS = 5000
REST_LEFT_OUT = "[… the recording leaves out the rest]"
_RECORD_ANEW = "If that is intended, record it anew with `reyn chat --record`"


class Unused(Generic[Record]):
    """The recorded calls or approvals that have not come up yet, each with its turn's index."""

    def __init__(self, turns: list[list[Record]]) -> None:
        self.left: list[tuple[int, Record]] = [(n, r) for n, rs in enumerate(turns) for r in rs]

    def take(self, turn: int, asked: Record) -> Record | None:
        """One with the same tool and arguments, by choice of the same turn and agent."""
        key = asked.tool, decode(asked.arguments)  # As values, so that 5 is 5.0.
        if not (same := [(n, r) for n, r in self.left if (r.tool, decode(r.arguments)) == key]):
            return None
        best = min(same, key=lambda item: (item[0] != turn, item[1].agent != asked.agent))
        self.left.remove(best)
        return best[1]


class CassetteTools:
    """A Toolbox that gives recorded results. While recording, it passes new calls to `live`."""

    live: LiveTools

    def __init__(self, recorder: "Recorder") -> None:
        self._recorder = recorder
        self._is_test = bool(recorder.new.test)
        # Only a test says which tools may run, so only a test can ask to run them all again.
        is_anew = self._is_test and recorder.mode == "all"
        self._recorded = None if is_anew else recorder.recorded
        turns = self._recorded.turns if self._recorded else []
        self.unused_calls = Unused([turn.tool_calls for turn in turns])
        self._answers = Unused([turn.approvals for turn in turns])
        self._is_chat_replay = self._recorded is not None and not self._is_test
        self._lists: dict[tuple[str, ...], tuple[ToolList, ToolSet]] = {}
        self._listed_in: dict[tuple[str, ...], Turn] = {}

    async def tools(self, patterns: tuple[str, ...]) -> ToolSet:
        """They are listed once in a turn, and stored in the turns in which they change."""
        recorder, turn = self._recorder, self._recorder.turn
        if turn is None or self._listed_in.get(patterns) is not turn:
            listed = await self._list(patterns)
            if patterns not in self._lists or self._lists[patterns][0] != listed:
                self._lists[patterns] = listed, ToolSet(tool.listed.spec for tool in listed.specs)
            if turn is not None and self._listed_in.get(patterns) is not turn:
                self._listed_in[patterns] = turn
                earlier = [t for each in recorder.new.turns for t in each.tools]
                if [t for t in earlier if t.names == patterns][-1:] != [listed]:
                    turn.tools.append(listed)
        return self._lists[patterns][1]

    async def call(self, name: str, arguments: Json, context: Context) -> str:
        recorder, turn = self._recorder, self._recorder.turn
        assert turn, "a tool was called outside a turn"
        asked = ToolCall(context.agent, name, arguments_text(arguments, recorder.secrets))
        if call := self._reusable(asked):
            self.live.note_replayed(name, arguments)
            # Concurrent delegates share files, so they must go on as they did when recorded.
            for _ in range(ROUNDS_TO_WAIT):
                await asyncio.sleep(0)
                if len(turn.calls) >= call.after:
                    break
            after = len(turn.calls) if recorder.live_calls else call.after
            call = replace(call, agent=asked.agent, arguments=asked.arguments, after=after)
        else:
            self._require_may_run(asked)
            call = replace(await self._run(asked, arguments, context), after=len(turn.calls))
        turn.tool_calls.append(call)
        return call.outcome()

    async def aclose(self) -> None:
        await self.live.own.aclose()

    def approver(self, given: Approve | None) -> Approve | None:
        """What answers the coming turn's approvals: a callback, the cassette, or nobody.

        A test's own callback is asked in a replay too, since it is a part of the test.
        """
        recorder, number = self._recorder, len(self._recorder.new.turns)
        given = None if self._is_chat_replay else given
        if not (given or self._gives_answers(number)):
            return None

        async def approve(approval: Approval) -> bool:
            assert recorder.turn
            asked = self.as_recorded(approval)
            before = self._answers.take(number, asked)
            if given:
                now = replace(asked, approved=await is_granted(given, approval))
            elif before:
                now = replace(asked, approved=before.approved)
            else:
                self._refuse(
                    f"{differences.tool_call(asked)} needs an approval that is not recorded."
                )
            if recorder.mode == "none" and before and before.approved != now.approved:
                change = differences.diff(*map(differences.approval, (before, now)))
                recorder.fail(f"in turn {number + 1}, an approval has another answer.", change)
            recorder.turn.approvals.append(now)
            return bool(now.approved)

        return approve

    def as_recorded(self, approval: Approval) -> RecordedApproval:
        recorder = self._recorder
        return RecordedApproval.of(approval, recorder.place.layout.root, recorder.secrets)

    def checksums(self) -> dict[str, str]:
        """Those of the modules in tools/, if any agent had tools."""
        return tool_lists.tool_checksums(self.live.own.folder) if self._lists else {}

    def _gives_answers(self, number: int) -> bool:
        """Whether the cassette answers a turn's approvals, which otherwise wait."""
        turns = self._recorded.turns if self._recorded else []
        if number >= len(turns):
            return False
        turn, is_replay = turns[number], self._recorder.mode == "none"
        if self._is_test:
            return is_replay and bool(turn.approvals)
        return bool(turn.approvals) or not (turn.pending or turn.failed)

    async def _list(self, patterns: tuple[str, ...]) -> ToolList:
        recorder, recorded, live = self._recorder, self._recorded, self.live
        number = len(recorder.new.turns)
        if recorder.mode != "none":
            tools = await tool_lists.for_recording(recorded, number, patterns, live)
        elif recorded:
            may_import = recorder.is_own_project
            tools = tool_lists.for_replay(recorded, number, patterns, live, may_import=may_import)
        else:
            tools = []  # The first model call says that the cassette is missing.
        return ToolList(patterns, tuple(RecordedTool.of(tool, recorder.secrets) for tool in tools))

    def _reusable(self, asked: ToolCall) -> ToolCall | None:
        """The recorded call, unless the test now supplies another value for its result."""
        recorder, number = self._recorder, len(self._recorder.new.turns)
        call, fixed = self.unused_calls.take(number, asked), self.live.fixed_result(asked.tool)
        if call is None or fixed is None:
            return call
        if (call.status, call.result) == ("ok", now := self._bounded(fixed)):
            return call
        if recorder.mode == "none":
            fault = f"in turn {number + 1}, the fake {asked.tool} is not as recorded"
            recorder.fail(f"{fault} (- recorded, + now).", differences.diff(call.result, now))
        return None

    def _require_may_run(self, asked: ToolCall) -> None:
        recorder, what = self._recorder, differences.tool_call(asked)
        if recorder.mode == "none":
            unused = [call for _, call in self.unused_calls.left]
            fault = f"in turn {len(recorder.new.turns) + 1}, {what} is not as recorded"
            recorder.fail(f"{fault}.", differences.tool_call_difference(asked, unused))
        specs = (tools[asked.tool] for _, tools in self._lists.values() if asked.tool in tools)
        if self._is_chat_replay and not all(spec.read_only for spec in specs):
            self._refuse(f"{what} is a new call with effects, which a refresh does not run.")

    def _refuse(self, fault: str) -> NoReturn:
        recorder = self._recorder
        advice = None if self._is_test else _RECORD_ANEW
        recorder.fail(f"in turn {len(recorder.new.turns) + 1}, {fault}", advice=advice)

    async def _run(self, asked: ToolCall, arguments: Json, context: Context) -> ToolCall:
        """The turn goes on with the call as it is stored, so a replay makes the same prompts."""
        try:
            result = await self.live.call(asked.tool, arguments, context)
        except ToolError as error:
            reason = shortened(self._recorder.secrets.redact(str(error)), MAX_FAILURE_TOKENS)
            is_fault = isinstance(error, ToolFaultError)
            if is_fault and (server := self.live.server_behind(asked.tool)):
                log.warning("%s", reason)  # It names the server's command or host.
                reason = f"MCP server '{server}' failed"
            return replace(asked, result=reason, status=error.status, fault=is_fault)
        return replace(asked, result=self._bounded(result))

    def _bounded(self, result: str) -> str:
        """A little more than any model of the project is shown, so that it is cut as before."""
        whole = self._recorder.secrets.redact(result)
        tokens = max(model.budget.results for model in self._recorder.project.models())
        start = clip(whole, tokens + 10)
        return whole if start == whole else start + REST_LEFT_OUT
