"""One turn's view of its conversation, summarised when it has grown past the budget."""

from collections.abc import Iterable, Sequence
from contextlib import closing, suppress

from msgspec import Struct, to_builtins

from router.errors import ContextOverflowError, DecisionError
from router.journal.events import HistoryCompacted
from router.journal.history import GivenHistory, History, Line, PastMessage
from router.models.base import Completion, Message, Model, Request
from router.phase.artifact import Past
from router.phase.decision import Rejection, outside_reasoning, parse_decision
from router.phase.declaration import Phase
from router.phase.prompts import Prompts
from router.settings import ModelSpec
from router.text import clip, compact_json, estimate_tokens

# One summary reads at most this many budgets, so a long history from elsewhere costs one call.
BUDGETS_READ = 4
MAX_PARTS = 16
# Leaves room for a model that runs over, and for the cautious count of tokens.
_TOKENS_ALLOWED_A_WORD = 4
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


class Conversation(Struct):
    """An agent's history as one turn sees it. It is read once, so every phase sees the same."""

    agent: str
    history: History | GivenHistory
    budget: int
    max_messages: int | None
    windows: dict[int, Window] = {}

    def past(self, tokens: int | None = None) -> Past:
        shown = self._window(self.budget if tokens is None else tokens)
        return Past(shown.summary, messages(shown.lines), shown.overflows or shown.has_gap)

    @property
    def needs_summary(self) -> bool:
        if self.max_messages is not None or isinstance(self.history, GivenHistory):
            return False
        shown = self._window(self.budget)
        return shown.overflows and not shown.summary_failed_lately

    async def summarise(
        self, model: Model, prompts: Prompts, phase: Phase, spec: ModelSpec, chain_id: str
    ) -> HistoryCompacted:
        """Store a summary of the older part. A small context gets only the oldest, for now."""
        parts = 1
        while True:
            request, covered = self.summary_request(prompts, phase, spec, parts)
            try:
                completion = await model.complete(request)
                break
            except ContextOverflowError:
                if (parts := 2 * parts) > MAX_PARTS:
                    raise
        text = clip(_summary_in(completion, spec), summary_tokens(self.budget))
        meta = {"chain_id": chain_id} | to_builtins(covered)
        del meta["type"]
        await self.history.append([Line("summary", text, meta=meta)])
        self.windows.clear()
        return covered

    def summary_request(
        self, prompts: Prompts, phase: Phase, spec: ModelSpec, parts: int = 1
    ) -> tuple[Request, HistoryCompacted]:
        """The request to summarise the first of so many `parts`, and what that would cover."""
        tokens, backlog = summary_tokens(self.budget), self._window(BUDGETS_READ * self.budget)
        older = older_part(backlog.lines, tokens) or backlog.lines
        if parts > 1:
            older = older_part(older, sum(map(cost, older)) * (parts - 1) // parts) or older
        variables = {
            "chat_id": self.agent,
            "summary": backlog.summary,
            "history": to_builtins(messages(older)),
            "max_words": tokens // _TOKENS_ALLOWED_A_WORD,
            "small_model": spec.small,
        }
        asked = Message("user", prompts.render(phase.prompt, variables))
        has_gap = backlog.overflows or backlog.has_gap
        covered = HistoryCompacted(older[-1].seq if older else 0, has_gap)
        return Request.to(spec, self.agent, phase.name, asked), covered

    def _window(self, tokens: int) -> Window:
        if tokens not in self.windows:
            with closing(self.history.newest_first()) as lines:
                self.windows[tokens] = window(lines, tokens, self.max_messages)
        return self.windows[tokens]


def _summary_in(completion: Completion, spec: ModelSpec) -> str:
    if completion.finish_reason in ("length", "content_filter"):
        raise DecisionError(f"the summary by {spec.name} was cut short")
    objects, text = outside_reasoning(completion.text)
    if objects and text.startswith(("{", "```")):
        # Some models answer everything with a decision.
        text = ""
        with suppress(Rejection):
            text = parse_decision(completion.text, ()).reply_text
    if not text.strip():
        raise DecisionError(f"{spec.name} gave no summary")
    return text.strip()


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
