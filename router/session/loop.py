"""The loop that runs every turn."""

import asyncio
from contextlib import suppress

from msgspec.structs import replace

from router.access.approval import Approval
from router.errors import LimitError, RouterError
from router.journal import events
from router.session.attribution import WAS_CUT
from router.session.delegation import delegate
from router.session.effects import Effects
from router.session.failures import standing_failures
from router.session.lines import answered_lines, unanswered_lines
from router.session.result import TurnResult
from router.session.turn import Turn
from router.text import clip

MAX_LOGGED_REPLY_TOKENS = 200
GIVING_UP_SECONDS = 1


async def run_turn(turn: Turn, effects: Effects) -> TurnResult:
    """Classify once, then act for as long as there are results to read, and store the turn."""
    phases, progress, stopped_by = effects.runtime.phases, effects.chain.progress, None
    pending: tuple[Approval, ...] = ()
    if result := progress.get(f"{turn.key} result", TurnResult):
        return await _finish(replace(turn, steps=result.steps), effects, result)
    turn = replace(turn, has_waited=bool(progress.get(f"{turn.key} waited", bool)))
    try:
        turn = await effects.summarise(turn)
        while not (turn.steps and turn.steps[-1].is_final):
            number = sum(step.by == "model" for step in turn.steps)
            phase = phases.act if number else phases.classify
            may_act = number < phases.max_act_turns
            if number > phases.max_act_turns:
                raise _out_of_act_turns(phases.max_act_turns)
            step = await effects.decide(turn, phase, may_act=may_act)
            if step.decision.intent == "act" and not may_act:
                raise _out_of_act_turns(phases.max_act_turns)
            # The step is noted before the send, whose failure must not hide what the ops did.
            turn = turn.after(await effects.run_tools(turn, phase, step))
            if progress.halted and turn.steps[-1].results:
                raise LimitError(progress.halted)
            turn = turn.with_delegations(await delegate(turn, effects, run_turn))
        if turn.steps[-1].pending:
            await effects.keep_waiting(turn)
            pending = turn.steps[-1].pending
    except BaseException as error:
        if not (turn.steps and isinstance(error, RouterError | OSError)):
            await _give_up(turn, effects, error)
            raise
        stopped_by = f"{turn.agent} could not finish: {effects.in_words(error)}"
        stopped_by += progress.account(f"{turn.key}.")
    result = _result(turn, effects, stopped_by, pending)
    # A turn that waits has no result yet, but a retry of its request is told the same again.
    if not pending or not (turn.depth or turn.has_waited):
        progress.put(f"{turn.key} result", result)
    return await _finish(turn, effects, result)


def _out_of_act_turns(limit: int) -> LimitError:
    return LimitError(f"no answer after {limit} act turns (max_act_turns)")


def _result(
    turn: Turn, effects: Effects, stopped_by: str | None, pending: tuple[Approval, ...] = ()
) -> TurnResult:
    scope, usage = effects.scope, effects.meter.usage
    theirs = (d.result.notices for step in turn.steps for d in step.delegations if d.result)
    was_cut = effects.conversation.was_cut and (turn.handed_over or not turn.depth)
    notices = [WAS_CUT] if was_cut or any(WAS_CUT in told for told in theirs) else []
    if names := ", ".join(dict.fromkeys(approval.tool for approval in pending)):
        done = effects.chain.progress.account(f"{turn.key}.")
        notices.append(f"this is waiting for approval, and has not been done yet: {names}{done}")
    return TurnResult(
        turn.agent,
        turn.chain_id,
        turn.answers(scope.registry.profiles, stopped=stopped_by is not None),
        (*standing_failures(turn.agent, turn.steps), *filter(None, [stopped_by])),
        turn.steps,
        usage,
        unanswered_calls=usage.model_calls - effects.meter.answered_calls,
        notices=tuple(notices),
        keeper=() if stopped_by is not None else turn.keeper(scope.profile.keeps_conversation),
        pending=pending,
    )


async def _finish(turn: Turn, effects: Effects, result: TurnResult) -> TurnResult:
    """Store the turn. If it had an effect, failing to do so must not hide its result."""
    progress = effects.chain.progress
    try:
        await effects.store(answered_lines(turn, result, effects.runtime.today().isoformat()))
    except OSError as error:
        if not progress.has_effects:
            raise
        lost = f"{turn.agent} could not add this turn to its history: {error.strerror}"
        result = replace(
            result, failures=(*result.failures, lost + progress.account(f"{turn.key}."))
        )
    if not result.pending:
        logged = clip(result.reply, MAX_LOGGED_REPLY_TOKENS)
        effects.events.emit(events.TurnCompleted(result.failures, logged))
    return result


async def _give_up(turn: Turn, effects: Effects, error: BaseException) -> None:
    """Record a turn that ends with no answer. The first fault is the one to report."""
    cancelled = isinstance(error, asyncio.CancelledError)
    reason = effects.runtime.secrets.redact(str(error))
    if cancelled and (done := effects.chain.progress.account(f"{turn.key}.")):
        reason = f"{turn.agent} was interrupted{done}"
    if isinstance(error, RouterError):
        error.result = _result(turn, effects, reason)
    with suppress(OSError):
        effects.events.emit((events.TurnCancelled if cancelled else events.TurnFailed)(reason))
    with suppress(OSError):
        async with asyncio.timeout(GIVING_UP_SECONDS):
            if effects.chain.progress.account(f"{turn.key}."):
                await store_interrupted(turn, effects)
            else:
                await effects.store(unanswered_lines(turn, "cancelled" if cancelled else "failed"))


async def store_interrupted(turn: Turn, effects: Effects) -> None:
    """A turn that had effects must be in the history, or the model would deny or repeat them."""
    told = f"{turn.agent} was interrupted{effects.chain.progress.account(f'{turn.key}.')}"
    result = TurnResult(turn.agent, turn.chain_id, (), (told,), (), effects.meter.usage)
    lines = answered_lines(replace(turn, steps=()), result, effects.runtime.today().isoformat())
    lines[-1].meta["interrupted"] = True
    await effects.store(lines)
