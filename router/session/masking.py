"""A turn's failures as they are told to somebody who may not read the owner's details."""

from router.errors import SOMETHING_WENT_WRONG
from router.session.result import TurnResult
from router.tools.base import OpResult

NOT_OPEN = "that is not open to you"


def masked(result: TurnResult, ran_in_detail: bool = False) -> tuple[str, ...]:
    """Its failures, with a few plain words in place of those that were not worded for a guest."""
    failed = [op for turn in result.turns for op in turn.op_results if not op.ok]
    shown = [op for op in failed if _is_for_guests(op, ran_in_detail)]
    refused = any(op.status == "denied" and op not in shown for op in result.op_results)
    refused |= any(sent.status == "refused" for sent in result.delegations)
    mask = NOT_OPEN if refused else SOMETHING_WENT_WRONG

    def told(failure: str) -> str:
        # A guest's turn masks why it stopped, and then says which tools it had called.
        if not ran_in_detail and f"{SOMETHING_WENT_WRONG}. By then it " in failure:
            return failure
        return failure if any(_tells_of(op, failure) for op in shown) else mask

    return tuple(dict.fromkeys(map(told, result.failures)))


def _is_for_guests(op: OpResult, ran_in_detail: bool) -> bool:
    """Whether a call failed in the words of an approver, or of the tool's author."""
    if op.op != "call":
        return False
    return op.declined if op.status == "denied" else not ran_in_detail


def _tells_of(op: OpResult, failure: str) -> bool:
    return f" {op.op} {op.path}: " in failure and failure.endswith(op.content)
