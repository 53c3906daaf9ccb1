"""Which real turns were a guest's. Examples are shown to others, so these never become one."""

from collections.abc import Sequence

from msgspec.structs import replace

from router.evals.cases import Case
from router.journal.event_log import read_events
from router.journal.events import UserMessageReceived
from router.storage.layout import Layout


def is_from_guest(message: UserMessageReceived) -> bool:
    """Anybody on a channel counts, since a sender who may write need not be the owner."""
    return bool(message.channel or message.sender)


def with_guests_marked(cases: Sequence[Case], layout: Layout) -> list[Case]:
    """A file may lack the marks, so its private cases are looked up in the event log too."""
    if not any(case.private for case in cases):
        return list(cases)
    guests: set[str] = set()
    owners: set[str] = set()
    for event in read_events(layout.events, types=("user_message_received",)):
        if isinstance(message := event.typed(), UserMessageReceived):
            (guests if is_from_guest(message) else owners).add(_words(message.text))
    guests -= owners
    return [
        replace(case, from_guest=True) if case.private and _words(case.message) in guests else case
        for case in cases
    ]


def _words(text: str) -> str:
    """A spreadsheet may change line ends and spaces."""
    return " ".join(text.split())
