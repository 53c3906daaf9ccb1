"""Sending a turn's messages to other agents, within the registry's edges and the chain's time."""

import asyncio
from collections.abc import Awaitable, Callable

from msgspec.structs import replace

from router.agents.registry import Registry
from router.errors import RouterError
from router.journal import events
from router.session.attribution import unlabelled
from router.session.effects import Effects
from router.session.metering import Meter
from router.session.result import Delegation, TurnResult
from router.session.turn import Turn

# A delegate's own delegates time out sooner, so that it can still pass on what did arrive.
SHARE_OF_TIME_PER_HOP = 0.9

RunTurn = Callable[[Turn, Effects], Awaitable[TurnResult]]


async def delegate(turn: Turn, effects: Effects, run: RunTurn) -> tuple[Delegation, ...]:
    """Send the last decision's messages all at once. The answers keep their order."""
    if not (messages := turn.messages_to_send()):
        return ()
    if (step := turn.steps[-1]).own_words and effects.streams:
        effects.chain.show(unlabelled(step.own_words, effects.scope.registry.profiles), turn.path)
    # Read again, since an edge may have gone while the model thought.
    registry, progress = effects.runtime.registry.current(), effects.chain.progress
    to_user = step.decision.intent == "delegate" and (turn.handed_over or not turn.depth)

    async def send(number: int) -> Delegation:
        key, message = f"{turn.key}.{len(turn.steps) - 1}.{number}", messages[number]
        if not (sent := progress.get(key, Delegation)):
            theirs = Turn(turn.chain_id, (*turn.path, message.to), message.request, key, to_user)
            sent = await _send(registry, turn, effects, run, theirs)
            if sent.status != "waiting":
                progress.put(key, sent)
        return sent

    if len(messages) == 1:
        return (await send(0),)
    try:
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(send(number)) for number in range(len(messages))]
    except BaseExceptionGroup as errors:
        raise errors.exceptions[0] from None
    return tuple(task.result() for task in tasks)


async def _send(
    registry: Registry, turn: Turn, effects: Effects, run: RunTurn, theirs: Turn
) -> Delegation:
    """A delegate waits in no conversation's queue, so chains that cross cannot block each other."""
    to, request, emit = theirs.agent, theirs.text, effects.events.emit
    if to == effects.scope.hands_back_to and theirs.handed_over:
        emit(events.AgentMessageSent("hand_back", turn.agent, to, turn.depth - 1))
        return Delegation(to, request, "handed_back")
    if reason := effects.scope.refusal(registry, to):
        error = f"not sent ({' → '.join(theirs.path)}): {reason}"
        emit(events.AgentMessageRefused(turn.agent, to, theirs.depth, error))
        return Delegation(to, request, "refused", error=error)
    emit(events.AgentMessageSent("agent_request", turn.agent, to, theirs.depth))
    runtime, mine, clock = effects.runtime, effects.scope, asyncio.get_running_loop().time()
    streams = effects.streams and theirs.handed_over and len(turn.messages_to_send()) == 1
    try:
        scope = await runtime.scopes.scope_for(registry, to, mine.sender, mine.conversation, mine)
        if turn.steps[-1].by == "keeper":
            scope = replace(scope, hands_back_to=turn.agent)
        own = Effects(runtime, effects.chain, scope, theirs, Meter(effects.meter), streams)
        # The chain's clock starts at its first send.
        allowed = max(e.spec(runtime.phases.classify).chain_timeout for e in (effects, own))
        effects.deadline = effects.deadline or clock + allowed
        own.deadline = clock + (effects.deadline - clock) * SHARE_OF_TIME_PER_HOP
        own.events.emit(events.AgentRequestReceived(turn.agent, theirs.depth, request, turn.id))
        async with asyncio.timeout_at(effects.deadline):
            result = await run(theirs, own)
    except TimeoutError:
        error = f"{to} did not answer in time (multi_agent.chain_timeout_seconds)"
        error += (account := effects.chain.progress.account(f"{theirs.key}."))
        emit(events.ChainTimeout(to, theirs.depth, error))
        return Delegation(to, request, "timeout", error=error, had_effects=bool(account))
    except (RouterError, OSError) as failure:
        return Delegation(to, request, "failed", error=f"{to} failed: {effects.in_words(failure)}")
    if result.pending:
        return Delegation(to, request, "waiting", result)
    if any(sent.status == "handed_back" for sent in result.steps[-1].delegations):
        return Delegation(to, request, "handed_back", result)
    if not result.answers:
        return Delegation(to, request, "failed", result)
    emit(events.AgentResponseReceived(to, theirs.depth))
    return Delegation(to, request, "answered", result)
