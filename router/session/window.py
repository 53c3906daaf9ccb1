"""The part of a history that a prompt is shown: the last summary, and the messages since."""

from collections.abc import Iterable, Sequence

from msgspec import Struct

from router.journal.history import Line, PastMessage
from router.text import clip, compact_json, estimate_tokens

# What an agent asked its delegates, and their answers: its own reply already tells the outcome.
_TRAFFIC = ("agent_request_outgoing", "agent_response")
_MESSAGE_OVERHEAD_TOKENS = 8
# After a summary fails, the next try waits until this many lines have been added.
_LINES_BEFORE_RETRY = 4


class Window(Struct, frozen=True):
    """The last summary of a history, and the newest lines since that fit a budget.

    It `overflows` if there are messages that neither holds. It `has_gap` if the summary itself was
    made without some of the messages before it.
    """

    summary: str
    lines: tuple[Line, ...]
    overflows: bool
    has_gap: bool
    summary_failed_lately: bool


def summary_tokens(history_tokens: int) -> int:
    return history_tokens // 3


def window(newest_first: Iterable[Line], tokens: int, max_messages: int | None = None) -> Window:
    """As much as fits `tokens`, oldest first, starting at a user's message."""
    kept: list[Line] = []
    summary, covered, has_gap, overflows, failed = "", -1, False, False, False
    longest = summary_tokens(tokens)
    for age, line in enumerate(newest_first):
        meta = line.meta
        failed |= age < _LINES_BEFORE_RETRY and "summary_failed" in meta
        if line.role == "summary" and not summary and max_messages is None:
            summary, has_gap = clip(line.text, longest), "has_gap" in meta
            covered = meta.get("covers_through_seq", line.seq)
            tokens -= estimate_tokens(summary)
        elif line.seq <= covered:
            break
        elif _is_shown(line):
            if (text := clip(line.text, longest)) != line.text:
                line = Line(line.role, f"{text}…", line.ts, line.seq, meta)
            tokens -= cost(line)
            if overflows := (tokens < 0 or len(kept) == max_messages):
                break
            kept.append(line)
    while kept and kept[-1].role != "user":
        kept.pop()
    return Window(summary, tuple(reversed(kept)), overflows, has_gap, failed)


def _is_shown(line: Line) -> bool:
    is_traffic = line.meta.get("source") in _TRAFFIC
    return line.role != "summary" and not is_traffic and not line.meta.get("unanswered")


def cost(line: Line) -> int:
    outline = compact_json(line.meta["decision"]) if "decision" in line.meta else ""
    return estimate_tokens(line.text + outline) + _MESSAGE_OVERHEAD_TOKENS


def older_part(lines: Sequence[Line], tokens_to_keep: int) -> Sequence[Line]:
    """The start of `lines` that a summary should replace. It ends with a whole exchange."""
    cut = len(lines)
    for index in reversed(range(len(lines))):
        if (tokens_to_keep := tokens_to_keep - cost(lines[index])) < 0:
            break
        if lines[index].role == "user":
            cut = index
    return lines[:cut]


def messages(lines: Iterable[Line]) -> tuple[PastMessage, ...]:
    past: list[PastMessage] = []
    for line in lines:
        before = f"{past.pop().text}\n\n" if past and past[-1].role == line.role else ""
        text, decision = before + line.text, line.meta.get("decision") or {}
        past.append(PastMessage("user" if line.role == "user" else "agent", text, decision))
    return tuple(past)
