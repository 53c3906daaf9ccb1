"""What a turn did, and what came of it."""

from collections.abc import Iterable
from typing import Any, Literal

from msgspec import Struct

from router.access.approval import Approval
from router.memory.entry import Fact
from router.models.base import Usage
from router.phase.decision import Decision
from router.session.attribution import Answer
from router.tools.base import OpResult, Tool


class Delegation(Struct, frozen=True):
    """A message to another agent, with the turn that it caused or the reason there was none.

    When an agent that kept the conversation hands it back, both its own message, which causes no
    turn, and the message that it had been sent are `handed_back`.
    """

    to: str
    request: str
    status: Literal["answered", "refused", "failed", "timeout", "handed_back", "waiting"]
    result: "TurnResult | None" = None
    error: str = ""
    had_effects: bool = False

    @property
    def failures(self) -> tuple[str, ...]:
        return self.result.failures if self.result else (self.error,) * bool(self.error)


class Step(Struct, frozen=True):
    """One decision and all that came of it. It was made `by` a model, a gate, or for a keeper.

    If it has `asked` for approvals that nobody has answered, none of it has been carried out.
    """

    decision: Decision
    results: tuple[OpResult, ...] = ()
    delegations: tuple[Delegation, ...] = ()
    by: Literal["model", "gate", "keeper"] = "model"
    asked: tuple[Approval, ...] = ()

    @property
    def pending(self) -> tuple[Approval, ...]:
        """The approvals that it or its delegates wait for."""
        theirs = (a for d in self.delegations if d.result for a in d.result.pending)
        return (*self.asked, *theirs)

    @property
    def went_well(self) -> bool:
        return not self.asked and all(result.ok for result in self.results)

    @property
    def came_back(self) -> bool:
        return any(d.status == "handed_back" and d.result for d in self.delegations)

    @property
    def is_final(self) -> bool:
        """Whether it ends its turn. A reply waits for the model to see any op that failed."""
        if self.pending:
            return True
        if self.decision.intent == "delegate":
            return not self.came_back
        return self.decision.intent == "reply" and self.went_well

    @property
    def own_words(self) -> str:
        """What the user reads of its `reply_text`, which may claim what an op failed to do."""
        is_true = self.decision.intent != "act" and self.went_well
        return self.decision.reply_text if is_true and self.decision.reply_text.strip() else ""

    @property
    def actions(self) -> list[tuple[Fact | Tool, OpResult]]:
        """Each save and op, with its result."""
        if self.asked:
            return []
        facts, ops = self.decision.remember, self.decision.ops
        first_op = len(self.results) - len(ops)
        saves = (result for result in self.results[:first_op] if result.op == "write")
        return list(zip((*facts, *ops), (*saves, *self.results[first_op:]), strict=True))


class TurnResult(Struct, frozen=True):
    """The outcome of a turn. `answers` are the models' words, and `failures` the runtime's.

    `usage` counts its delegates' calls too, and `unanswered_calls` those of them that failed.
    `notices` tell of what is no failure, but may affect the answer. `keeper` lists the agents from
    this one to the one that keeps the conversation, if one does. With approvals `pending`, the turn
    has stopped, and `Project.decide` makes it go on. `output` is the typed reply, if one was asked
    for. `told` stands for the failures in `text`, if the user may not read their details.
    """

    agent: str
    chain_id: str
    answers: tuple[Answer, ...]
    failures: tuple[str, ...]
    steps: tuple[Step, ...]
    usage: Usage
    unanswered_calls: int = 0
    notices: tuple[str, ...] = ()
    keeper: tuple[str, ...] = ()
    pending: tuple[Approval, ...] = ()
    output: Any = None
    told: tuple[str, ...] = ()
    labelled: bool = True

    @property
    def ok(self) -> bool:
        return not (self.failures or self.pending)

    @property
    def reply(self) -> str:
        texts = (
            answer.attributed if self.labelled and answer.agent != self.agent else answer.text
            for answer in self.answers
        )
        return "\n\n".join(texts)

    @property
    def text(self) -> str:
        """All that a user should read: the reply, any notices, then whatever failed."""
        return with_failures(self.reply, self.told or self.failures, self.notices)

    @property
    def replies(self) -> list[str]:
        """The answers that ended a turn, without the words said beside a hand-over."""
        said = {s.own_words for t in self.turns for s in t.steps if s.decision.intent == "reply"}
        return [answer.text for answer in self.answers if answer.text in said]

    @property
    def decisions(self) -> list[Decision]:
        return [step.decision for step in self.steps]

    @property
    def op_results(self) -> list[OpResult]:
        return [result for step in self.steps for result in step.results]

    @property
    def delegations(self) -> list[Delegation]:
        return [delegation for step in self.steps for delegation in step.delegations]

    @property
    def turns(self) -> list["TurnResult"]:
        """This turn, then each that was taken for it, depth first in the order asked."""
        return [self, *(turn for d in self.delegations if d.result for turn in d.result.turns)]

    @property
    def route(self) -> list[str]:
        return [turn.agent for turn in self.turns]


def with_failures(reply: str, failures: Iterable[str], notices: Iterable[str] = ()) -> str:
    added = [*(f"Note: {notice}" for notice in notices), *(f"Error: {f}" for f in failures)]
    return "\n\n".join(filter(None, [reply, *added]))
