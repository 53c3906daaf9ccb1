"""What a turn did, and what came of it."""

from typing import Literal

from msgspec import Struct

from router.models.base import Usage
from router.phase.decision import Decision
from router.tools.base import OpResult


class Answer(Struct, frozen=True):
    """One agent's words for the user."""

    agent: str
    text: str

    @property
    def attributed(self) -> str:
        """The text after its author's name. A Markdown block needs a line of its own."""
        starts_block = self.text[:1] in "#`~>|*+-" or self.text[:1].isdigit()
        return f"[{self.agent}]" + ("\n" if starts_block else " ") + self.text


class Delegation(Struct, frozen=True):
    """A message to another agent, with the turn that it caused or the reason there was none."""

    to: str
    request: str
    status: Literal["answered", "refused", "failed", "timeout"]
    result: "TurnResult | None" = None
    error: str = ""

    @property
    def failures(self) -> tuple[str, ...]:
        return self.result.failures if self.result else (self.error,)


class Step(Struct, frozen=True):
    """One decision and all that came of it."""

    decision: Decision
    results: tuple[OpResult, ...] = ()
    delegations: tuple[Delegation, ...] = ()

    @property
    def is_final(self) -> bool:
        """Whether it ends its turn. If a save or an op failed, the model must see that first."""
        return self.decision.intent != "act" and all(result.ok for result in self.results)


class TurnResult(Struct, frozen=True):
    """The outcome of a turn. `answers` are the models' words, and `failures` the runtime's.

    `usage` counts its delegates' calls too, and `unanswered_calls` those of them that failed.
    """

    agent: str
    chain_id: str
    answers: tuple[Answer, ...]
    failures: tuple[str, ...]
    steps: tuple[Step, ...]
    usage: Usage
    unanswered_calls: int = 0

    @property
    def ok(self) -> bool:
        return not self.failures

    @property
    def reply(self) -> str:
        return "\n\n".join(a.text if a.agent == self.agent else a.attributed for a in self.answers)

    @property
    def text(self) -> str:
        """All that a user should read: the reply, then whatever failed."""
        return with_failures(self.reply, self.failures)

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


def with_failures(reply: str, failures: tuple[str, ...]) -> str:
    return "\n\n".join(filter(None, [reply, *(f"Error: {failure}" for failure in failures)]))
