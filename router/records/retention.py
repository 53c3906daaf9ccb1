"""Deletes the events and conversations that are older than the settings keep."""

from datetime import UTC, datetime, timedelta
from itertools import chain
from typing import NamedTuple

from router.records.conversations import conversations_of, stored_in
from router.settings import Retention
from router.storage.layout import Layout

_LONGEST_DAYS = 100_000


class Pruned(NamedTuple):
    """How many went."""

    event_files: int
    conversations: int


def prune(layout: Layout, retention: Retention, *, dry_run: bool = False) -> Pruned:
    """A day's events go once all of that day is too old, and a conversation once its end is."""
    days, ended = [], []
    if retention.events_days:
        first_kept = _ago(retention.events_days).date().isoformat()
        days = [file for file in layout.events.rglob("????-??-??*.jsonl") if file.name < first_kept]
    if retention.conversations_days:
        cutoff, people = _ago(retention.conversations_days), layout.people.glob("*/*/*/agents")
        for stored in chain([conversations_of(layout)], map(stored_in, people)):
            for old in (found for found in stored.values() if found.updated < cutoff):
                ended.append(old.stem)
                for file in () if dry_run else old.files.values():
                    file.unlink(missing_ok=True)
    for file in () if dry_run else days:
        file.unlink(missing_ok=True)
    return Pruned(len(days), len(ended))


def _ago(days: int) -> datetime:
    return datetime.now(UTC) - timedelta(days=min(days, _LONGEST_DAYS))
