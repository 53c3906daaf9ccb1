"""Trains the gate, picks its threshold, and measures it on held-out cases. No model is called."""

import math
import random
import statistics
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from router.errors import InputError
from router.evals.cases import Case
from router.evals.proposal import Proposal, removals
from router.evals.scores import interval, percent
from router.evals.splits import split
from router.layout import agent_routing
from router.messages import compact_json
from router.routing.gate import WEIGHT_UNIT, Gate, term_groups, vector
from router.routing.tuning import GATE, PRIVATE_GATE

FOLDS = 4
MIN_OFF_TOPIC_CASES = 10
_INVERSE_REGULARISATION = 30
_Z_ONE_SIDED_95 = 1.645
_WORST_TOLERATED = 5
_NEVER = 2.0


class _Guess(NamedTuple):
    """`weight` makes off-topic cases count for the share that they will have in use."""

    confidence: float
    right: bool
    weight: float


def train_gate(
    cases: Sequence[Case], agent: str, off_topic_share: float, precision: float
) -> Proposal:
    """Off-topic cases are those labelled with `agent` itself."""
    # A hand-over by the gate skips the save, so it must leave such messages to the model.
    cases = [replace(c, route=agent) if c.remember else c for c in cases if not c.history]
    off_topic = sum(case.route == agent for case in cases)
    if off_topic < MIN_OFF_TOPIC_CASES or off_topic == len(cases):
        raise InputError(
            f"the gate needs cases for other agents, and {MIN_OFF_TOPIC_CASES} or more that {agent}"
            f" should keep, to learn what not to hand over; there are {off_topic} of those"
        )
    splits = split(cases)
    known = [*splits.fit, *splits.choose]
    # Each case is guessed by a gate that was fitted without it, so all can choose the threshold.
    shuffled = random.Random(0).sample(known, len(known))
    unseen: list[tuple[Case, tuple[str, float] | None]] = []
    for fold in range(FOLDS):
        gate = _fit([case for number, case in enumerate(shuffled) if number % FOLDS != fold])
        unseen += [(case, gate.route(case.message, ())) for case in shuffled[fold::FOLDS]]
    threshold = _threshold(_weighted(unseen, agent, off_topic_share), precision)
    gate = replace(_fit(known), threshold=threshold)

    routed = [(case, gate.route(case.message, ())) for case in splits.held_out]
    coverage = sum(guess.weight for guess in _weighted(routed, agent, off_topic_share))
    measured, low, high = _precision(routed, agent, off_topic_share)
    findings = [
        f"Split: {len(known)} to fit and, by cross-validation, to choose the threshold;"
        f" {len(routed)} held out, of which {sum(c.route == agent for c, _ in routed)} off-topic.",
        f"Held out, with {off_topic_share:.0%} of messages off-topic: the gate routes"
        f" {percent(coverage)} at {percent(measured)} precision (95% interval {percent(low)} to"
        f" {percent(high)}; the aim is {percent(precision)}).",
    ]
    name = PRIVATE_GATE if any(case.private for case in known) else GATE
    figures = {
        "coverage": coverage,
        "precision": measured,
        "interval": (low, high),
        "threshold": threshold,
    }
    # The threshold has a margin. These cases must be enough to refute it, and not do so.
    is_real = high >= precision and 1 - low <= _WORST_TOLERATED * (1 - precision)
    files = removals(agent, GATE, PRIVATE_GATE) | {f"{agent_routing(agent)}/{name}": _as_text(gate)}
    return Proposal(files, is_real, findings, figures)


def _fit(cases: Sequence[Case]) -> Gate:
    from sklearn.feature_extraction import DictVectorizer
    from sklearn.linear_model import LogisticRegression

    seen = Counter(term for case in cases for group in term_groups(case.message) for term in group)
    unknown = round((1 + math.log(1 + len(cases))) / WEIGHT_UNIT)
    rarity = {
        t: unknown - round(math.log(1 + n) / WEIGHT_UNIT)
        for t, n in seen.items()
        if n > 1 or " " not in t
    }
    vectors = (vector(case.message, lambda term: rarity.get(term, unknown)) for case in cases)
    columns = DictVectorizer()
    matrix = columns.fit_transform({t: v for t, v in row.items() if t in rarity} for row in vectors)
    model = LogisticRegression(C=_INVERSE_REGULARISATION, max_iter=500)
    model.fit(matrix, [case.route for case in cases])
    weights, intercepts = (
        (model.coef_ / WEIGHT_UNIT).round().astype(int).T.tolist(),
        model.intercept_.tolist(),
    )
    if len(model.classes_) == 2:  # One column then stands for the second route against the first.
        weights, intercepts = [[0, *row] for row in weights], [0.0, *intercepts]
    terms = {t: [rarity[t], *row] for t, row in zip(columns.feature_names_, weights, strict=True)}
    routes = model.classes_.tolist()
    return Gate(
        routes=routes, threshold=0, intercepts=intercepts, unknown_rarity=unknown, terms=terms
    )


def _weighted(
    routed: Sequence[tuple[Case, tuple[str, float] | None]], agent: str, off_topic_share: float
) -> list[_Guess]:
    """The hand-overs among `routed`, whose own weights add up to 1."""
    counts = Counter(case.route == agent for case, _ in routed)
    shares = {True: off_topic_share, False: 1 - off_topic_share}
    return [
        _Guess(
            guess[1],
            guess[0] == case.route,
            shares[case.route == agent] / counts[case.route == agent],
        )
        for case, guess in routed
        if guess and guess[0] != agent
    ]


def _threshold(guesses: Sequence[_Guess], precision: float) -> float:
    """The lowest at which the precision meets the aim with 95% confidence."""
    threshold, total, wrong = _NEVER, 0.0, 0.0
    # As if one more had gone wrong, so that a few cases without a fault prove nothing.
    wrong_squared = min((guess.weight for guess in guesses), default=0) ** 2
    for guess in sorted(guesses, reverse=True):
        total += guess.weight
        if not guess.right:
            wrong, wrong_squared = wrong + guess.weight, wrong_squared + guess.weight**2
        if total and (wrong + _Z_ONE_SIDED_95 * math.sqrt(wrong_squared)) / total <= 1 - precision:
            threshold = guess.confidence
    return max(threshold, 0.5)


def _precision(
    routed: Sequence[tuple[Case, tuple[str, float] | None]], agent: str, off_topic_share: float
) -> tuple[float | None, float, float]:
    """With its 95% interval, which joins those of the wrong hand-overs on topic and off it."""
    guesses = _weighted(routed, agent, off_topic_share)
    if not (coverage := sum(guess.weight for guess in guesses)):
        return None, 0, 1
    below, above = [], []
    for is_off_topic, share in ((True, off_topic_share), (False, 1 - off_topic_share)):
        wrong = [
            guess is not None and guess[0] not in (agent, case.route)
            for case, guess in routed
            if (case.route == agent) == is_off_topic
        ]
        rate = statistics.fmean(wrong or [0])
        least, most = interval(rate, len(wrong))
        below.append(share * (most - rate) / coverage)
        above.append(share * (rate - least) / coverage)
    measured = sum(guess.weight for guess in guesses if guess.right) / coverage
    return measured, max(measured - math.hypot(*below), 0), min(measured + math.hypot(*above), 1)


def _as_text(gate: Gate) -> str:
    """One term a line."""
    head = msgspec.json.format(
        compact_json({k: v for k, v in msgspec.structs.asdict(gate).items() if k != "terms"}),
        indent=0,
    )
    lines = ",\n".join(
        f"{compact_json(term)}:{compact_json(row)}" for term, row in gate.terms.items()
    )
    return f'{head[:-1]}, "terms": {{\n{lines}\n}}}}\n'
