"""Separate cases for fitting, for choosing, and for the score that is reported."""

from collections.abc import Sequence
from hashlib import sha256
from typing import NamedTuple

from router.errors import InputError
from router.evals.cases import Case

MIN_CASES = 20


class Splits(NamedTuple):
    fit: list[Case]
    choose: list[Case]
    held_out: list[Case]


def split(cases: Sequence[Case]) -> Splits:
    """Three, one and one of every five within each route. Copies of a message stay together."""
    groups: dict[bytes, list[Case]] = {}
    for case in cases:
        words = " ".join(case.message.casefold().split()).strip(".!?")
        groups.setdefault(sha256(words.encode()).digest(), []).append(case)
    if len(groups) < MIN_CASES:
        raise InputError(
            f"tuning needs {MIN_CASES} different messages or more, and there are {len(groups)}"
        )
    splits = Splits([], [], [])
    order = (splits.fit, splits.held_out, splits.fit, splits.choose, splits.fit)
    for number, key in enumerate(sorted(groups, key=lambda key: (groups[key][0].route, key))):
        order[number % len(order)].extend(groups[key])
    return splits
