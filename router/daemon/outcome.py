"""What somebody on a channel is told of a turn. The details of a failure need `write` access."""

from collections.abc import Iterable
from typing import NamedTuple

from router.access.sender import Sender
from router.errors import (
    SOMETHING_WENT_WRONG,
    BudgetError,
    ContextOverflowError,
    InputError,
    RouterError,
    log,
)
from router.models.base import Usage
from router.secrets import Secrets
from router.session.masking import masked
from router.session.result import TurnResult, with_failures

_FOR_GUESTS: dict[object, str] = {
    BudgetError: "a spending cap stands in the way",
    ContextOverflowError: "it is too long",
}


class Outcome(NamedTuple):
    """What a sender is told. `fault` is what stopped the turn, if there is no reply at all.

    `pending` has the ids of the approvals that the turn waits for.
    """

    reply: str
    failures: tuple[str, ...]
    usage: Usage
    fault: type[Exception] | None = None
    notices: tuple[str, ...] = ()
    pending: tuple[str, ...] = ()
    route: tuple[str, ...] = ()
    chain_id: str = ""

    @classmethod
    def of(cls, result: TurnResult, *, in_detail: bool, ran_in_detail: bool = False) -> "Outcome":
        """A turn `ran_in_detail` if its own sender may write, and so no tool's fault is masked."""
        failures = result.failures
        if failures and not in_detail:
            failures = masked(result, ran_in_detail)
        pending = tuple(approval.id for approval in result.pending)
        about = result.notices, pending, tuple(result.route), result.chain_id
        return cls(result.reply, failures, result.usage, None, *about)

    @classmethod
    def of_error(cls, fault: type[Exception], reason: str, *, in_detail: bool) -> "Outcome":
        if not (in_detail or fault is InputError):
            reason = _FOR_GUESTS.get(fault, SOMETHING_WENT_WRONG)
        return cls.failed(fault, reason)

    @classmethod
    def failed(cls, fault: type[Exception], reason: str) -> "Outcome":
        return cls("", (reason,), Usage(), fault)

    @property
    def text(self) -> str:
        return with_failures(self.reply, self.failures, self.notices)


def reason_for(error: Exception, secrets: Secrets) -> str:
    """An error in words. A bug's are kept for the log."""
    if isinstance(error, RouterError | OSError):
        return secrets.redact(str(error))
    log.error("a turn crashed", exc_info=error)
    return "an internal error; see the log"


def log_failures(agent: str, sender: Sender, failures: Iterable[str]) -> None:
    for failure in failures:
        log.warning("%s, for %s: %s", agent, sender.user or "the owner", failure)
