"""The part of a history that fits a budget."""

from collections.abc import Iterable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from router.journal.history import Line
from router.text import clip, compact_json, estimate_tokens, shortened

# What an agent asked its delegates, and their answers: its own line already tells the outcome.
_TRAFFIC = ("agent_request_outgoing", "agent_response")
_MESSAGE_OVERHEAD_TOKENS = 16
_CUT_MARK_TOKENS = 16
# After a summary fails, the next try waits until this many lines have been added.
_LINES_BEFORE_RETRY = 4


class Window(Struct, frozen=True):
    """The last summary of a history, and the newest lines since that fit a budget.

    It `overflows` if there are messages that neither holds. It `has_gap` if the summary itself was
    made without some of the messages before it. It `is_cut` if the last exchange is not whole.
    """

    summary: str
    lines: tuple[Line, ...]
    overflows: bool
    has_gap: bool
    summary_failed_lately: bool
    is_cut: bool


def summary_tokens(history_tokens: int) -> int:
    return history_tokens // 3


def window(newest_first: Iterable[Line], tokens: int, max_messages: int | None = None) -> Window:
    """Whole exchanges, oldest first. Only the last exchange is cut to fit."""
    kept: list[Line] = []
    summary, covered, left = "", -1, tokens
    has_gap = overflows = failed = is_cut = has_exchange = False
    for age, line in enumerate(newest_first):
        meta = line.meta
        failed |= age < _LINES_BEFORE_RETRY and "summary_failed" in meta
        if line.role == "summary" and not summary and max_messages is None:
            summary, has_gap = clip(line.text, summary_tokens(tokens)), "has_gap" in meta
            covered = meta.get("covers_through_seq", line.seq)
            left -= estimate_tokens(summary)
        elif line.seq <= covered:
            break
        elif _is_shown(line):
            left -= cost(line)
            if overflows := ((left < 0 and has_exchange) or len(kept) == max_messages):
                break
            kept.append(line)
            has_exchange |= line.role == "user"
            if left < 0 and has_exchange:
                whole, kept = kept, _fitted(kept, left + sum(map(cost, kept)))
                is_cut = any(a.text != b.text for a, b in zip(whole, kept, strict=True))
    overflows |= left < 0 and not has_exchange
    while overflows and kept and kept[-1].role != "user":
        kept.pop()
    return Window(summary, tuple(reversed(kept)), overflows, has_gap, failed, is_cut)


def cost(line: Line) -> int:
    steps = line.meta.get("steps")
    return estimate_tokens(compact_json(steps) if steps else line.text) + _MESSAGE_OVERHEAD_TOKENS


def within(line: Line, tokens: int) -> Line:
    """The line; or if that is too large, as much as fits of what the user wrote or read."""
    if cost(line) <= tokens:
        return line
    text = shortened(line.text, max(tokens - _MESSAGE_OVERHEAD_TOKENS - _CUT_MARK_TOKENS, 0))
    return replace(line, text=text, meta={k: v for k, v in line.meta.items() if k != "steps"})


def older_part(lines: Sequence[Line], tokens_to_keep: int) -> Sequence[Line]:
    """The start of `lines` that a summary should replace: whole exchanges, but never the last."""
    cut = len(lines)
    for index in reversed(range(len(lines))):
        if (tokens_to_keep := tokens_to_keep - cost(lines[index])) < 0 and cut < len(lines):
            break
        if lines[index].role == "user":
            cut = index
    return lines[:cut]


def _fitted(lines: Sequence[Line], tokens: int) -> list[Line]:
    """The smallest go first, and leave what they do not need to the others."""
    fitted = list(lines)
    for done, index in enumerate(sorted(range(len(lines)), key=lambda n: cost(lines[n]))):
        fitted[index] = within(lines[index], tokens // (len(lines) - done))
        tokens -= cost(fitted[index])
    return fitted


def _is_shown(line: Line) -> bool:
    is_traffic = line.meta.get("source") in _TRAFFIC
    return line.role != "summary" and not is_traffic and not line.meta.get("unanswered")
