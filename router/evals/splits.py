"""Separate cases for fitting, for choosing, and for the score that is reported."""

from collections.abc import Sequence
from hashlib import sha256
from typing import NamedTuple

from router.errors import InputError
from router.evals.cases import Case

MIN_CASES = 20


class Splits(NamedTuple):
    """A file's cases in three parts, which share no message."""

    fit: list[Case]
    choose: list[Case]
    held_out: list[Case]


def _key(case: Case) -> str:
    return " ".join(case.message.casefold().split()).strip(".!?")


def split(cases: Sequence[Case]) -> Splits:
    """About 3:1:1, by each message's hash, so that it keeps its place as the file grows."""
    splits = Splits([], [], [])
    places = (splits.fit, splits.fit, splits.fit, splits.choose, splits.held_out)
    for case in cases:
        places[int.from_bytes(sha256(_key(case).encode()).digest()) % len(places)].append(case)
    if len(set(map(_key, cases))) < MIN_CASES or not all(splits):
        needed = f"it takes {MIN_CASES} different messages or more"
        raise InputError(f"too few cases to tune with: {needed}")
    return splits
