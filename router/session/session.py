"""The Session, and the loop that runs every turn."""

import asyncio
import os
from collections.abc import Sequence
from contextlib import nullcontext, suppress
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from router.access.approval import Approve
from router.access.sender import Sender
from router.errors import InputError, LimitError, RouterError
from router.journal import event_log, events
from router.journal.history import PastMessage
from router.models.base import Request, TextSink
from router.models.wrappers import redacted
from router.phase.decision import Decision
from router.session.delegation import delegate
from router.session.effects import Chain, Effects, Runtime
from router.session.metering import Meter
from router.session.result import Step, TurnResult
from router.session.turn import Turn, answered_lines, unanswered_lines
from router.settings import ModelSpec
from router.storage.locks import Queue, queue
from router.text import clip

MAX_MESSAGE_CHARACTERS = 500_000
MAX_LOGGED_REPLY_TOKENS = 200


class Session:
    """One sender's conversation with one agent."""

    def __init__(self, runtime: Runtime, agent: str, conversation: str, sender: Sender) -> None:
        self.agent = agent
        self.conversation = conversation
        self._runtime = runtime
        self._sender = sender
        self._id = sender.conversation_id(conversation)
        self._log: events.EventSink = partial(event_log.record, runtime.layout.events)

    async def send(
        self,
        text: str,
        *,
        history: Sequence[PastMessage] | None = None,
        on_text: TextSink | None = None,
        on_event: events.EventSink | None = None,
        approve: Approve | None = None,
    ) -> TurnResult:
        """Run one turn. `on_text` gets the reply in pieces, and `on_event` each event logged.

        `approve` is asked about writes that need consent; without it they are denied. With
        `history`, the stored one is neither read nor added to.

        A failed op or delegate is in the result's `failures`. If this agent fails before it
        has done anything, a RouterError is raised.
        """
        if not text.strip():
            raise InputError("the message is empty")
        if len(text) > MAX_MESSAGE_CHARACTERS:
            raise InputError(f"a message holds at most {MAX_MESSAGE_CHARACTERS:,} characters")
        chain = Chain([self._log, *filter(None, [on_event])], history, on_text, approve)
        in_order = conversation_queue(self._runtime.layout.root, self.agent, self._id)
        async with in_order if history is None else nullcontext():
            turn, effects = await self._begin(text, chain)
            who = self._sender.channel, self._sender.id, effects.scope.access
            effects.events.emit(events.UserMessageReceived(turn.text, self._id, *who))
            result = await run_turn(turn, effects)
        if result.reply.startswith(chain.shown):
            chain.show(result.reply.removeprefix(chain.shown))
        return result

    async def classify(self, text: str) -> Decision:
        """The first decision that `text` would get. Nothing is carried out or kept in history."""
        turn, effects = await self._begin(text, Chain([self._log]))
        return await effects.decide(turn, self._runtime.phases.classify)

    async def preview(self, text: str, phase_name: str = "classify") -> Request:
        """The request that `text` would cause now. Nothing is sent or logged."""
        turn, effects = await self._begin(text, Chain())
        runtime = self._runtime
        if (phase := runtime.phases.by_name[phase_name]) is runtime.phases.compact:
            spec = effects.spec(phase)
            request, _ = effects.conversation.summary_request(runtime.prompts, phase, spec)
        else:
            request = await effects.question(turn, phase).request()
        return redacted(request, runtime.secrets)

    @property
    def model(self) -> ModelSpec:
        """The model that answers first."""
        phases, profile = self._runtime.phases, self._runtime.registry.current().profile(self.agent)
        return phases.model(profile, phases.classify)

    async def open_model(self) -> None:
        """Do now the download, load or import that the first turn would wait for."""
        await self._runtime.pool.open(self.model)

    async def warm_up(self) -> None:
        """Open the model. One that runs here also reads the part of the prompt that is known."""
        await self.open_model()
        if self.model.runs_locally:
            model = await self._runtime.pool.get(self.model)
            await model.complete(replace(await self.preview("…"), max_tokens=1))

    async def _begin(self, text: str, chain: Chain) -> tuple[Turn, Effects]:
        runtime = self._runtime
        text = runtime.secrets.redact(text.encode(errors="replace").decode())
        registry = runtime.registry.current()
        scope = await runtime.scopes.scope_for(registry, self.agent, self._sender, self._id, None)
        turn = Turn(os.urandom(16).hex(), (self.agent,), text)
        return turn, Effects(runtime, chain, scope, turn, Meter(), streams=bool(chain.on_text))


def conversation_queue(root: Path, agent: str, conversation_id: str) -> Queue:
    """What keeps a conversation in order, however many Projects are open on its folder."""
    return queue((root, agent, conversation_id))


async def run_turn(turn: Turn, effects: Effects) -> TurnResult:
    """Classify once, then act for as long as there are results to read, and store the turn."""
    phases, stopped_by = effects.runtime.phases, None
    try:
        turn = await effects.summarise(turn)
        for number in range(1 + phases.max_act_turns):
            phase = phases.act if number else phases.classify
            may_act = number < phases.max_act_turns
            decision = await effects.decide(turn, phase, may_act=may_act)
            if decision.intent == "act" and not may_act:
                raise LimitError(f"no answer after {number} act turns (max_act_turns)")
            # The step is noted before the send, whose failure must not hide what the ops did.
            turn = turn.after(Step(decision, await effects.run_tools(phase, decision)))
            turn = turn.with_delegations(await delegate(turn, effects, run_turn))
            if turn.steps[-1].is_final:
                break
    except BaseException as error:
        if not (turn.steps and isinstance(error, RouterError | OSError)):
            await _give_up(turn, effects, error)
            raise
        stopped_by = f"{turn.agent} could not finish: {error}"
    result = _result(turn, effects, stopped_by)
    await effects.conversation.history.append(answered_lines(turn, result.text))
    logged = clip(result.reply, MAX_LOGGED_REPLY_TOKENS)
    effects.events.emit(events.TurnCompleted(result.failures, logged))
    return result


def _result(turn: Turn, effects: Effects, stopped_by: str | None) -> TurnResult:
    answers, usage = turn.answers(stopped=stopped_by is not None), effects.meter.usage
    failures = (*turn.failures(), *filter(None, [stopped_by]))
    unanswered = usage.model_calls - effects.meter.answered_calls
    return TurnResult(turn.agent, turn.chain_id, answers, failures, turn.steps, usage, unanswered)


async def _give_up(turn: Turn, effects: Effects, error: BaseException) -> None:
    """Record a turn that ends with no answer."""
    cancelled = isinstance(error, asyncio.CancelledError)
    reason = effects.runtime.secrets.redact(str(error))
    if isinstance(error, RouterError):
        error.result = _result(turn, effects, reason)
    with suppress(OSError):  # The first fault is the one to report.
        lines = unanswered_lines(turn, "cancelled" if cancelled else "failed")
        await effects.conversation.history.append(lines)
        effects.events.emit((events.TurnCancelled if cancelled else events.TurnFailed)(reason))
