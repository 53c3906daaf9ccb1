"""Says in a few lines how a replay differs from its recording."""

import difflib
import json
from collections.abc import Iterator, Mapping, Sequence
from os.path import commonprefix

from router.errors import first
from router.replay.cassette import Call, Cassette, Turn
from router.replay.throwaway import BUNDLED
from router.replay.tool_records import RecordedApproval, ToolCall
from router.storage.layout import PROFILE
from router.text import one_line

MAX_DIFF_LINES = 14
MAX_LINE_CHARACTERS = 160
MAX_FILES_NAMED = 5


def diff(recorded: str, now: str) -> str:
    old, new = recorded.split("\n"), now.split("\n")
    lines: list[str] = []
    for kind, a, b, c, d in difflib.SequenceMatcher(None, old, new).get_opcodes():
        if kind != "equal":
            # In a long line, start just before the first character that differs.
            same = commonprefix([old[a], new[c]]) if kind == "replace" else ""  # noqa: RUF071
            skip = max(len(same) - 60, 0)
            lines += [f"  - {_window(line, skip * (i == 0))}" for i, line in enumerate(old[a:b])]
            lines += [f"  + {_window(line, skip * (i == 0))}" for i, line in enumerate(new[c:d])]
    return "\n".join(first(lines, MAX_DIFF_LINES))


def _window(line: str, start: int) -> str:
    end = start + MAX_LINE_CHARACTERS
    return "…" * (start > 0) + line[start:end] + "…" * (end < len(line))


def request_differences(asked: Call, unused: Sequence[Call]) -> Iterator[str]:
    """How `asked` differs from the recorded call that it most resembles."""
    alike = [call for call in unused if (call.agent, call.phase) == (asked.agent, asked.phase)]
    if not alike:
        left = ", ".join(f"{call.agent} in phase {call.phase}" for call in unused[:3])
        yield f"No such call was recorded. Recorded and not yet made: {left or 'nothing'}."
        return
    recorded = max(alike, key=lambda call: call.messages[-1:] == asked.messages[-1:])
    for part in ("model", "temperature", "max_tokens"):
        if (old := getattr(recorded, part)) != (new := getattr(asked, part)):
            yield f"The {part} changed from {old} to {new}."
    if recorded.schema != asked.schema:
        yield f"The schema changed:\n{diff(recorded.schema, asked.schema)}"
    parts = ("system prompt", "earlier messages", "last message")
    for part, which in zip(parts, (slice(1), slice(1, -1), slice(-1, None)), strict=True):
        sides = recorded.messages[which], asked.messages[which]
        if sides[0] != sides[1]:
            texts = ("\n".join(f"{m.role}: {m.content}" for m in side) for side in sides)
            yield f"The {part} changed:\n{diff(*texts)}"


def input_differences(recorded: Cassette, now: Mapping[str, str]) -> Iterator[str]:
    """Which files changed since the recording."""
    then = recorded.inputs
    changed = sorted(path for path in {*then, *now} if then.get(path) != now.get(path))
    # An ejected file that is still the bundled one changes nothing.
    edited = (path for path in changed if _in_force(then, path) != _in_force(now, path))
    theirs = [p if p in now else f"{p} (absent here)" for p in edited if not p.startswith(BUNDLED)]
    if theirs:
        yield f"Changed since the recording: {', '.join(first(theirs, MAX_FILES_NAMED))}."
    if any(path.endswith(PROFILE) and path not in now for path in changed):
        yield "If it is of another project, name that with --project, or pytest's reyn_project."
    shipped = [path.removeprefix(BUNDLED) for path in changed if path.startswith(BUNDLED)]
    if ours := [path for path in shipped if path not in then and path not in now]:
        yield (
            f"The wording bundled with reyn-router differs from the recording's: {', '.join(ours)}."
            " To keep recordings valid across upgrades, pin it with `reyn prompts eject`"
            f" (under reyn-router {recorded.recorded_with}, to keep this one)."
        )


def _in_force(checksums: Mapping[str, str], path: str) -> str | None:
    return checksums.get(path) or checksums.get(BUNDLED + path)


def tool_call_difference(asked: ToolCall, unused: Sequence[ToolCall]) -> str:
    if alike := next((call for call in unused if call.tool == asked.tool), None):
        return (
            f"The arguments changed (- recorded, + now):\n{diff(alike.arguments, asked.arguments)}"
        )
    left = ", ".join(map(tool_call, unused[:3]))
    return f"No such call was recorded. Recorded and not yet made: {left or 'nothing'}."


def outcome_differences(recorded: Turn, now: Turn) -> Iterator[str]:
    if _approvals(recorded) != _approvals(now):
        yield f"The approvals changed:\n{diff(_approvals(recorded), _approvals(now))}"
    if recorded.reply != now.reply:
        yield f"The reply changed:\n{diff(recorded.reply, now.reply)}"
    for path in sorted({*recorded.files, *now.files}):
        old, new = (turn.files.get(path, "(untouched)") for turn in (recorded, now))
        if old != new:
            texts = ("(deleted)" if text is None else text for text in (old, new))
            yield f"What was written to {path} changed:\n{diff(*texts)}"


def decision(call: Call) -> str:
    """What was decided, on one line, without the wording of the reply."""
    try:
        fields = json.loads(call.output or "").items()
        kept = {key: value for key, value in fields if value and key not in ("topic", "reply_text")}
        shown = json.dumps(kept, ensure_ascii=False)
    except (ValueError, AttributeError, RecursionError):
        shown = " ".join((call.error or call.output or "").split())
    return f"{call.agent}/{call.phase}: {shown}"


def tool_call(call: ToolCall | RecordedApproval) -> str:
    return f"{call.agent}'s {call.tool} {_window(call.arguments, 0)}"


def tool_result(call: ToolCall) -> str:
    """A call and the start of its result, on one line."""
    status = "" if call.status == "ok" else f"{call.status}: "
    return f"{tool_call(call)} → {status}{_window(one_line(call.result), 0)}"


def approval(asked: RecordedApproval) -> str:
    """An approval with all its arguments, and its answer."""
    answer = {True: "approved", False: "denied", None: "waiting"}[asked.approved]
    reason = f" ({asked.reason})" if asked.reason else ""
    return f"{answer}{reason}: {asked.agent}'s {asked.tool} {asked.arguments}"


def _approvals(turn: Turn) -> str:
    """Sorted, since concurrent delegates ask in any order."""
    every = filter(None, [turn.decided, *turn.approvals, *turn.pending])
    return "\n".join(sorted(map(approval, every)))


def _decisions(turn: Turn) -> str:
    """By agent, since concurrent delegates finish in any order."""
    return "\n".join(map(decision, sorted(turn.calls, key=lambda call: call.agent)))


def refresh_report(old: Sequence[Turn], new: Sequence[Turn]) -> Iterator[str]:
    """For each turn that came out differently: its decisions, or else only its wording."""
    for number, (before, after) in enumerate(zip(old, new, strict=False), 1):
        about = f"“{_window(one_line(after.user), 0)}”" if after.user else "after an approval"
        title = f"Turn {number}, {about}"
        if _decisions(before) != _decisions(after):
            yield f"{title}: the decisions changed\n{diff(_decisions(before), _decisions(after))}"
        elif before.reply != after.reply:
            yield f"{title}: same decisions, another reply\n{diff(before.reply, after.reply)}"
