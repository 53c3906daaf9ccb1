"""Which of a turn's failures stand: each does, unless a later step puts that very one right."""

from collections.abc import Iterator, Sequence

from router.memory.entry import Fact, name_key
from router.session.result import Step
from router.tools.base import OpResult, Tool


def standing_failures(agent: str, steps: Sequence[Step]) -> tuple[str, ...]:
    """In words for the user, each said once."""
    found: list[str] = []
    for number, step in enumerate(steps):
        later = steps[number + 1 :]
        for action, result in step.actions:
            if not (
                result.ok or _is_mended(action, later) or _was_not_needed(action, result, later)
            ):
                found.append(in_words(agent, result))
        asked_again = {(d.to, d.request) for other in later for d in other.delegations}
        for sent in step.delegations:
            # Asking again makes up for no answer, but not for what a delegate did or failed to do.
            ran_ops = sent.result and any(turn.op_results for turn in sent.result.turns)
            if (sent.to, sent.request) not in asked_again or ran_ops or sent.had_effects:
                found += sent.failures
    return tuple(dict.fromkeys(found))


def in_words(agent: str, result: OpResult) -> str:
    if result.status == "unknown":
        return f"{agent} began to {result.op} {result.path}: {result.content}"
    if result.declined:
        return f"{agent} did not {result.op} {result.path}: {result.content}"
    denied = "permission denied: " * (result.status == "denied")
    return f"{agent} could not {result.op} {result.path}: {denied}{result.content}"


def _successes(steps: Sequence[Step]) -> Iterator[tuple[Fact | Tool, OpResult]]:
    return ((action, result) for step in steps for action, result in step.actions if result.ok)


def _is_mended(failed: Fact | Tool, later: Sequence[Step]) -> bool:
    done = [action for action, _ in _successes(later)]
    if isinstance(failed, Fact):
        return any(isinstance(a, Fact) and name_key(a.name) == name_key(failed.name) for a in done)
    return any(isinstance(action, Tool) and action.mends(failed) for action in done)


def _was_not_needed(failed: Fact | Tool, result: OpResult, later: Sequence[Step]) -> bool:
    """Whether it looked for something missing, which was then found elsewhere or made."""
    if result.op == "call" and result.read_only:
        return any((done.op, done.path) == ("call", result.path) for _, done in _successes(later))
    if not (isinstance(failed, Tool) and failed.read_only and result.status == "not_found"):
        return False
    if failed.family == "recall" or any(
        d.status == "answered" for s in later for d in s.delegations
    ):
        return True
    for _, done in _successes(later):
        is_found = done.read_only and done.op not in ("glob", "tools")
        if done.path == result.path or (is_found and done.content):
            return True
    return False
