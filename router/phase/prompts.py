"""Turns an artifact into messages. All wording comes from the templates."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec.structs import asdict, replace

from router.models.base import Message
from router.phase.artifact import RoutingArtifact
from router.phase.decision import Decision
from router.phase.declaration import Phase
from router.phase.grammar import Topic
from router.phase.offer import Offer
from router.phase.rejection import Rejection
from router.phase.templates import templates_of
from router.phase.transcript import Transcript, as_said, from_user
from router.text import Json, clip, compact_json
from router.tools import registry
from router.tools.base import OpResult

RESULTS, SUMMARY, REASK = "results.j2", "summary.j2", "reask.j2"
PAST = "past.j2"
MAX_QUOTED_TOKENS = 100
_FUNCTIONS = ("example", "last_example", "preface", "topic", "guided")


class Outcome(NamedTuple):
    """An earlier decision of this turn, as the next reads it. An answer is (agent, text, error)."""

    decision: Decision
    results: Sequence[OpResult]
    answers: Sequence[tuple[str, str, str]]


class Composed(NamedTuple):
    """A phase's messages, what they were made from, and what its template declared.

    If it `is_guided`, `messages` has only what precedes the history. The steps add the rest.
    """

    messages: list[Message]
    artifact: RoutingArtifact
    ops: tuple[str, ...]
    variables: Json
    topics: list[Topic]
    prefaces: list[Message]
    is_guided: bool


class _Parts(msgspec.Struct):
    """What a phase's template declares beside its text, through the functions that it is given."""

    examples: list[Message] = []
    last_examples: list[Message] = []
    prefaces: list[Message] = []
    topics: list[Topic] = []
    is_guided: bool = False

    def guided(self) -> str:
        self.is_guided = True
        return ""

    def example(self, text: str, /, **decision: object) -> str:
        self.examples += _exchange(text, decision)
        return ""

    def last_example(self, text: str, /, **decision: object) -> str:
        self.last_examples += _exchange(text, decision)
        return ""

    def preface(self, caller: Callable[[], str]) -> str:
        self.prefaces.append(Message("user", caller().strip()))
        return ""

    def topic(self, *labels: str, **decision: object) -> str:
        self.topics.append(msgspec.convert({"labels": labels, **decision}, Topic))
        return ""


class Prompts:
    """A project's templates. Those that its `phases` need are checked at once."""

    def __init__(self, root: Path, phases: Iterable[Phase]) -> None:
        self._templates = templates_of(root)
        self.render = self._templates.render
        self._transcript = Transcript(partial(self.render, PAST))
        for name in (*(phase.prompt for phase in phases), RESULTS, SUMMARY, REASK, PAST):
            self._templates.check(name)

    def compose(
        self,
        template: str,
        ops: tuple[str, ...],
        offer: Offer,
        artifact: RoutingArtifact,
        context: Mapping[str, object],
        steps: Sequence[Outcome],
        result_tokens: int,
    ) -> Composed:
        """The rules, the examples, the history, the incoming text, then each step so far."""
        outcomes = [described(step, result_tokens) for step in steps]
        # A history's steps are plain data already, and too large to copy for every request.
        variables: Json = msgspec.to_builtins(replace(artifact, history=()))
        variables["history"] = [asdict(message) for message in artifact.history]
        variables |= registry.described(ops) | {"steps": outcomes, "context": context}
        messages, parts = self._opening(template, variables)
        if artifact.summary:
            messages.append(Message("user", self.render(SUMMARY, variables)))
        is_guided = parts.is_guided and not parts.topics
        declared = parts.topics, parts.prefaces, is_guided
        if is_guided:
            return Composed(messages, artifact, ops, variables, *declared)
        peers = tuple(peer.name for peer in artifact.available_agents)
        choices = None if parts.topics else (peers, ops, offer)
        messages += self._transcript.messages(artifact.history, artifact.today, choices)
        messages += [*parts.last_examples, *parts.prefaces]
        messages.append(from_user(artifact.user_message))
        for step, outcome in zip(steps, outcomes, strict=True):
            decision = msgspec.to_builtins(step.decision)
            messages.append(
                as_said(decision, choices) or Message("assistant", compact_json(decision))
            )
            failed = {
                "an_effect_failed": any(
                    not (r.ok or r.read_only or r.declined) for r in step.results
                )
            }
            messages.append(Message("user", self.render(RESULTS, variables | outcome | failed)))
        return Composed(messages, artifact, ops, variables, *declared)

    def step(self, template: str, variables: Json) -> tuple[list[Message], int]:
        """The messages of a guided step, and how many of them are its rules and examples."""
        opening, parts = self._opening(template, variables)
        return [*opening, *parts.last_examples, *parts.prefaces], len(opening)

    def reask(self, variables: Json, tokens: int, rejection: Rejection) -> Message:
        """The note on why the model's answer was not used."""
        quoted = clip(rejection.output, MAX_QUOTED_TOKENS)
        fault = {"problem": rejection.problem, "detail": rejection.detail, "output": quoted}
        fault |= {"usage": "\n".join(clip(line, tokens) for line in rejection.usage)}
        return Message("user", self.render(REASK, variables | fault))

    def _opening(self, template: str, variables: Json) -> tuple[list[Message], _Parts]:
        parts = _Parts()
        functions = {name: getattr(parts, name) for name in _FUNCTIONS}
        rules = Message("system", self.render(template, variables | functions))
        return [rules, *parts.examples], parts


def _exchange(text: str, decision: object) -> list[Message]:
    return [Message("user", str(text).strip()), Message("assistant", compact_json(decision))]


def described(step: Outcome, tokens: int) -> Json:
    """The `results` and `answers` of a step as templates get them, each within `tokens`."""
    answers = []
    for agent, whole, error in step.answers:
        text = clip(whole, tokens // len(step.answers))
        answers.append({"agent": agent, "text": text, "cut": text != whole, "error": error})
    results = []
    for result in step.results:
        content, tool = clip(result.content, tokens), registry.TOOLS[result.op]
        shown = {"content": content, "cut": result.cut or content != result.content}
        results.append(msgspec.to_builtins(result) | shown | {"family": tool.family})
    return {"results": results, "answers": answers}


def alternating(messages: Sequence[Message]) -> tuple[Message, ...]:
    """Some chat templates refuse an empty message, or two of one role in a row."""
    merged: list[Message] = []
    for message in messages:
        if merged and merged[-1].role == message.role and message.content:
            merged[-1] = Message(message.role, f"{merged[-1].content}\n\n{message.content}")
        elif message.content:
            merged.append(message)
    return tuple(merged)
