"""One turn's view of its conversation, summarised when it has grown past the budget."""

import re
from collections.abc import Collection, Iterable, Sequence
from contextlib import closing, suppress

from msgspec import Struct, to_builtins
from msgspec.structs import replace

from router.errors import ContextOverflowError, DecisionError
from router.journal.events import HistoryCompacted
from router.journal.history import GivenHistory, History, Line, PastMessage, Role
from router.models.base import Completion, Message, Model, Request
from router.phase.artifact import Past
from router.phase.decision import outside_reasoning, parse_decision
from router.phase.declaration import Phase
from router.phase.prompts import Prompts
from router.phase.rejection import Rejection
from router.session.attribution import answers_in, split_off_failures
from router.session.forgetting import without_forgotten
from router.session.lines import with_waits_resolved
from router.session.result import with_failures
from router.session.window import Window, cost, older_part, summary_tokens, window, within
from router.settings import ModelSpec
from router.text import Json, clip

# One summary reads at most this many budgets, so a long history from elsewhere costs one call.
BUDGETS_READ = 4
MAX_PARTS = 16
_MARKS = re.compile(r"\[|Error: |Note: ")
# Leaves room for a model that runs over, and for the cautious count of tokens.
_TOKENS_ALLOWED_A_WORD = 4


class Conversation(Struct):
    """An agent's history as one turn sees it. It is read once, so every phase sees the same.

    `forgotten` has the facts that were forgotten in it, as far as it has been read.
    """

    agent: str
    agents: Collection[str]
    history: History | GivenHistory
    budget: int
    max_messages: int | None
    chain_id: str
    windows: dict[int, Window] = {}
    forgotten: dict[str, str] = {}
    forgotten_elsewhere: dict[str, str] = {}

    def past(self, tokens: int | None = None) -> Past:
        shown = self._window(self.budget if tokens is None else tokens)
        return Past(shown.summary, self._messages(shown.lines), shown.overflows or shown.has_gap)

    @property
    def was_cut(self) -> bool:
        return any(shown.is_cut for shown in self.windows.values())

    @property
    def keeper(self) -> tuple[str, ...]:
        """The agents from this one to the one that gave the last answer, if that may keep it."""
        if not (lines := self._window(self.budget).lines) or lines[-1].role != "agent":
            return ()
        if isinstance(self.history, History):
            return tuple(lines[-1].meta.get("keeper", ()))
        answers = answers_in(lines[-1].text, self.agent, self.agents)
        others = {answer.agent for answer in answers} - {self.agent}
        return (self.agent, *others) if len(others) == 1 and answers[-1].agent in others else ()

    def handed_to(self, other: "Conversation", *, in_full: bool) -> "Conversation":
        """What the user and the agents said to each other, as the agent of `other` took part in it.

        Unless it is `in_full`, it has only the user's own words.
        """
        shown = self._window(self.budget)
        theirs = other._window(other.budget).lines
        own = {line.meta.get("chain_id"): line.meta.get("steps") for line in theirs}
        lines = [line for line in shown.lines if line.role == "user" or in_full]
        for index, line in enumerate(lines):
            if line.role == "agent":
                steps = self._retold(line, other.agent)
                if decided := own.get(line.meta.get("chain_id", "")):
                    waits = "waiting" in line.meta and "waiting" in decided[-1]
                    steps = decided if waits else _with_own_decisions(steps, decided)
                topic = line.meta.get("decision", {}).get("topic")
                outline = {"decision": {"topic": topic}} if topic else {}
                lines[index] = replace(line, meta={"steps": steps} | outline)
        if in_full and (shown.summary or shown.overflows):
            gap = {"has_gap": True} if shown.overflows or shown.has_gap else {}
            lines.append(Line("summary", shown.summary, meta={"covers_through_seq": -1} | gap))
        return replace(other, history=GivenHistory(lines), windows={})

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
        assert isinstance(self.history, History)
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
        tokens = summary_tokens(self.budget)
        with closing(self.history.newest_first()) as lines:
            bounded = (within(line, 2 * self.budget // parts) for line in self._shown(lines))
            backlog = window(bounded, BUDGETS_READ * self.budget, self.max_messages)
        older = older_part(backlog.lines, tokens) or backlog.lines
        if parts > 1:
            older = older_part(older, sum(map(cost, older)) * (parts - 1) // parts) or older
        variables = {
            "chat_id": self.agent,
            "summary": backlog.summary,
            "history": to_builtins(self._messages(older)),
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
                self.windows[tokens] = window(self._shown(lines), tokens, self.max_messages)
        return self.windows[tokens]

    def _shown(self, newest_first: Iterable[Line]) -> Iterable[Line]:
        lines = with_waits_resolved(newest_first, self.chain_id)
        return without_forgotten(lines, self.forgotten_elsewhere, self.forgotten)

    def _messages(self, lines: Iterable[Line]) -> tuple[PastMessage, ...]:
        past: list[PastMessage] = []
        for line in lines:
            text, decision, steps = (
                line.text,
                line.meta.get("decision") or {},
                line.meta.get("steps"),
            )
            if line.role == "agent" and not past:  # No model's side may open a conversation.
                steps = [{"said": text}]
            elif line.role == "agent" and not steps and (decision or _MARKS.search(text)):
                steps = self._retold(line, self.agent)
            if past and past[-1].role == line.role and not (steps or past[-1].steps):
                text = f"{past.pop().text}\n\n{text}"
            day = line.meta.get("day", line.ts[:10]) if line.role == "user" else ""
            role: Role = "user" if line.role == "user" else "agent"
            past.append(PastMessage(role, text, decision, steps or (), day))
        return tuple(past)

    def _retold(self, line: Line, listener: str) -> Sequence[Json]:
        """The steps of a line, as far as its text shows them, as `listener` took part in them."""
        if stored := line.meta.get("steps"):
            failures = next((step["failures"] for step in stored if "failures" in step), ())
            text = line.text.removesuffix(with_failures("", failures))
        else:
            text, failures = split_off_failures(line.text)
        # Shown as a bare reply, "Saved" would teach a model to say so and save nothing.
        had_effects = set(line.meta.get("decision") or ()) - {"topic", "intent"}
        steps: list[Json] = []
        for answer in answers_in(text, self.agent, self.agents):
            if answer.agent != listener:
                steps.append({"heard": [to_builtins(answer)]})
            elif had_effects and listener == self.agent:
                steps.append({"said": answer.text})
            else:
                steps.append({"decision": {"intent": "reply", "reply_text": answer.text}})
        return [*steps, {"failures": failures}] if failures else steps


def _with_own_decisions(retold: Sequence[Json], decided: Sequence[Json]) -> Sequence[Json]:
    """An exchange as a delegate reads it, with the steps from its own history for its part."""
    theirs = [answer for step in decided for answer in step.get("heard", ())]
    its_part = [s for s in retold if "decision" in s or s.get("heard", [None])[0] in theirs]
    if not its_part:  # It was only consulted.
        return retold
    start = retold.index(its_part[0])
    rest = (step for step in retold[start:] if step not in its_part and step not in decided)
    return [*retold[:start], *decided, *rest]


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
