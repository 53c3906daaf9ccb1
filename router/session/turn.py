"""The state of a turn, as plain data."""

import os
from collections.abc import Collection

from msgspec import Struct, field
from msgspec.structs import replace

from router.journal import now
from router.phase.decision import AgentMessage
from router.phase.prompts import Outcome
from router.session.attribution import Answer, unlabelled
from router.session.result import Delegation, Step


class Turn(Struct, frozen=True):
    """One agent's work on one message, as far as it has got. It survives being stored as JSON.

    `path` lists the agents from the one that the user wrote to down to this one. It is
    `handed_over` if it is a delegate's, and the user reads its answer. `key` is its place in the
    chain, which is the same in every attempt. It `has_waited` if an earlier one stopped for an
    approval.
    """

    chain_id: str
    path: tuple[str, ...]
    text: str
    key: str = "turn"
    handed_over: bool = False
    id: str = field(default_factory=lambda: os.urandom(6).hex())
    received_at: str = field(default_factory=now)
    steps: tuple[Step, ...] = ()
    summary_failed: bool = False
    has_waited: bool = False

    @property
    def agent(self) -> str:
        return self.path[-1]

    @property
    def depth(self) -> int:
        return len(self.path) - 1

    @property
    def step_key(self) -> str:
        """The key of the step that comes next."""
        return f"{self.key}.{len(self.steps)}"

    @property
    def handed_back(self) -> dict[str, str]:
        """The words of a keeper that gave this message back, by its name."""
        kept = (d for step in self.steps if step.by == "keeper" for d in step.delegations)
        last = {d.to: d.result.steps[-1] for d in kept if d.result}
        requests = {to: [sent.request for sent in step.delegations] for to, step in last.items()}
        return {
            to: " ".join(
                filter(None, [step.own_words, *(r for r in requests[to] if r != self.text)])
            )
            for to, step in last.items()
        }

    def after(self, step: Step) -> "Turn":
        return replace(self, steps=(*self.steps, step))

    def with_delegations(self, delegations: tuple[Delegation, ...]) -> "Turn":
        *earlier, last = self.steps
        return replace(self, steps=(*earlier, replace(last, delegations=delegations)))

    def messages_to_send(self) -> list[AgentMessage]:
        """Those of the last decision. An empty request forwards the text, and none goes twice."""
        wanted = () if self.steps[-1].asked else self.steps[-1].decision.messages_to_agents
        filled = (m if m.request.strip() else AgentMessage(m.to, self.text) for m in wanted)
        return list(dict.fromkeys(filled))

    def outcomes(self) -> list[Outcome]:
        """The steps that the model took, as it reads them."""
        own = (step for step in self.steps if step.by == "model")
        return [Outcome(s.decision, s.results, [*map(as_read, s.delegations)]) for s in own]

    def answers(self, agents: Collection[str], *, stopped: bool) -> tuple[Answer, ...]:
        """What the user reads. A turn that was `stopped` passes on every answer that it got."""
        answers = []
        for step in self.steps:
            if step.is_final and step.own_words and (step.delegations or not stopped):
                answers.append(Answer(self.agent, unlabelled(step.own_words, agents)))
            if stopped or step.decision.intent == "delegate":
                answers += [a for d in step.delegations if d.result for a in d.result.answers]
        return tuple(dict.fromkeys(answers))

    def keeper(self, keeps: bool) -> tuple[str, ...]:
        """The agents from this one to the one that gets the user's next message, if one does."""
        last = self.steps[-1]
        if last.decision.intent == "delegate" and len(last.delegations) == 1:
            if (sent := last.delegations[0]).status == "handed_back":
                return ()
            if sent.result and sent.result.keeper:
                return (self.agent, *sent.result.keeper)
        return (self.agent,) if keeps and self.handed_over else ()


def as_read(delegation: Delegation) -> tuple[str, str, str]:
    reply = delegation.result.reply if delegation.result else ""
    return delegation.to, reply, "; ".join(delegation.failures)
