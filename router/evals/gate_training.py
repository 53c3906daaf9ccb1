"""Trains the gate, picks its threshold, and measures it on held-out cases. No model is called."""

import math
import random
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from router.errors import InputError, log
from router.evals.cases import Case, Splits, split
from router.evals.proposal import Proposal, removals
from router.evals.scores import interval, percent
from router.routing.examples import Match, embeddings_installed
from router.routing.gate import WEIGHT_UNIT, Gate, term_groups, vector
from router.routing.tuning import GATE, PRIVATE_GATE
from router.storage.layout import agent_routing
from router.text import compact_json

FOLDS = 4
CENTRES_A_ROUTE = 30
MIN_OFF_TOPIC_CASES = 10
_INVERSE_REGULARISATION = 30
_SHARE_TOO_FAR = 0.01
_WORST_TOLERATED = 5

Routed = list[tuple[Case, tuple[str, float] | None]]
"""Each case with the gate's route and confidence, if it gave one."""


class _Figures(NamedTuple):
    """How a gate does at one threshold. `interval` is the 95% interval of its precision."""

    coverage: float = 0.0
    precision: float | None = None
    interval: tuple[float, float] = (0, 1)
    threshold: float | None = None


def _sweep(routed: Routed, agent: str, off_topic_share: float) -> Iterator[_Figures]:
    """The figures at every threshold that the gate might have, highest first.

    Cases are counted on topic and off it, and weighted as the two will be mixed in use.
    """
    shares = {True: off_topic_share, False: 1 - off_topic_share}
    cases = Counter(case.route == agent for case, _ in routed)
    handed: Counter[bool] = Counter()
    wrong: Counter[bool] = Counter()
    guesses = ((g[1], g[0], case.route) for case, g in routed if g and g[0] != agent)
    for confidence, chosen, label in sorted(guesses, reverse=True):
        handed[label == agent] += 1
        wrong[label == agent] += chosen != label
        coverage = sum(shares[kind] * handed[kind] / n for kind, n in cases.items())
        if not coverage:
            yield _Figures(threshold=max(confidence, 0.5))
            continue
        # The interval joins those of the wrong hand-overs of each kind.
        precision, below, above = 1.0, [], []
        for kind, share in shares.items():
            rate = wrong[kind] / (cases[kind] or 1)
            least, most = interval(rate, cases[kind])
            precision -= share * rate / coverage
            below.append(share * (most - rate) / coverage)
            above.append(share * (rate - least) / coverage)
        low, high = precision - math.hypot(*below), precision + math.hypot(*above)
        yield _Figures(coverage, precision, (max(low, 0), min(high, 1)), max(confidence, 0.5))


def train_gate(
    cases: Sequence[Case], agent: str, match: Match | None, off_topic_share: float, precision: float
) -> Proposal:
    """Off-topic cases are those labelled with `agent` itself."""
    cases = [case for case in cases if case.route]
    # A hand-over by the gate skips the save, so it must leave such messages to the model.
    cases = [replace(c, route=agent) if c.remember else c for c in cases if not c.history]
    off_topic = sum(case.route == agent for case in cases)
    if off_topic < MIN_OFF_TOPIC_CASES or off_topic == len(cases):
        raise InputError(
            f"the gate needs cases for other agents, and {MIN_OFF_TOPIC_CASES} or more that {agent}"
            f" should keep, to learn what not to hand over; there are {off_topic} of those"
        )
    # Off-topic cases are few in most files, so each stands for those that use will bring.
    odds = off_topic_share / (1 - off_topic_share)
    weights = {agent: max(odds * (len(cases) - off_topic) / off_topic, 1)}
    splits = split(cases)
    known = [*splits.fit, *splits.choose]
    # Each case is guessed by a gate that was fitted without it, so all can choose the threshold.
    shuffled = random.Random(0).sample(known, len(known))
    unseen: Routed = []
    for fold in range(FOLDS):
        log.info("Choosing the threshold: part %d of %d…", fold + 1, FOLDS)
        gate = _fit([case for n, case in enumerate(shuffled) if n % FOLDS != fold], weights)
        unseen += [(case, gate.route(case.message, ())) for case in shuffled[fold::FOLDS]]
    options = list(_sweep(unseen, agent, off_topic_share))
    threshold = min((o.threshold or 0 for o in options if o.interval[0] >= precision), default=0)
    if not threshold:
        shortfall = _shortfall(options, off_topic, precision)
        return Proposal({}, False, [shortfall], _Figures(coverage=0)._asdict())
    log.info("Fitting the gate, and scoring it on held-out cases…")
    gate = replace(_fit(known, weights), threshold=threshold)
    # Added after the threshold is chosen, so that it is a margin for unforeseen topics.
    if match != "words" and embeddings_installed():
        gate = _with_centres(gate, splits, agent)

    routed = [(case, gate.route(case.message, ())) for case in splits.held_out]
    swept = list(_sweep(routed, agent, off_topic_share))
    figures = (swept[-1] if swept else _Figures())._replace(threshold=threshold)
    coverage, measured, (low, high), _ = figures
    findings = [
        f"Split: {len(known)} to fit and, by cross-validation, to choose the threshold;"
        f" {len(routed)} held out, of which {sum(c.route == agent for c, _ in routed)} off-topic.",
        f"Held out, with {off_topic_share:.0%} of messages off-topic: the gate routes"
        f" {percent(coverage)} at {percent(measured)} precision (95% interval {percent(low)} to"
        f" {percent(high)}; the aim is {percent(precision)}).",
    ]
    name = PRIVATE_GATE if any(case.private for case in known) else GATE
    # The held-out cases must be enough to refute the aim, and must not refute it.
    is_real = high >= precision and 1 - low <= _WORST_TOLERATED * (1 - precision)
    if not is_real:
        findings.append("The held-out cases are too few, or too often wrong, to bear that aim out.")
    files = removals(agent, GATE, PRIVATE_GATE) | {f"{agent_routing(agent)}/{name}": _as_text(gate)}
    return Proposal(files, is_real, findings, figures._asdict())


def _fit(cases: Sequence[Case], weights_of: dict[str, float]) -> Gate:
    from sklearn.feature_extraction import DictVectorizer
    from sklearn.linear_model import LogisticRegression

    seen = Counter(term for case in cases for group in term_groups(case.message) for term in group)
    unknown = round((1 + math.log(1 + len(cases))) / WEIGHT_UNIT)
    kept = {term: count for term, count in seen.items() if count > 1 or " " not in term}
    rarity = {term: unknown - round(math.log(1 + n) / WEIGHT_UNIT) for term, n in kept.items()}
    vectors = (vector(case.message, lambda term: rarity.get(term, unknown)) for case in cases)
    columns = DictVectorizer()
    matrix = columns.fit_transform({t: v for t, v in row.items() if t in rarity} for row in vectors)
    model = LogisticRegression(C=_INVERSE_REGULARISATION, max_iter=500)
    labels = [case.route for case in cases]
    model.fit(matrix, labels, [weights_of.get(label, 1) for label in labels])
    weights = (model.coef_ / WEIGHT_UNIT).round().astype(int).T.tolist()
    routes, intercepts = model.classes_.tolist(), model.intercept_.tolist()
    if len(routes) == 2:  # One column then stands for the second route against the first.
        weights, intercepts = [[0, *row] for row in weights], [0.0, *intercepts]
    terms = {t: [rarity[t], *row] for t, row in zip(columns.feature_names_, weights, strict=True)}
    return Gate(
        routes=routes, threshold=0, intercepts=intercepts, unknown_rarity=unknown, terms=terms
    )


def _with_centres(gate: Gate, splits: Splits, agent: str) -> Gate:
    """Add each route's centres of meaning, and a closeness that nearly all unseen cases reach."""
    import numpy
    from sklearn.cluster import KMeans

    from router.routing.embeddings import closeness, embed

    centres = {}
    for route in sorted({case.route for case in splits.fit} - {agent}):
        vectors = numpy.unique([embed(c.message) for c in splits.fit if c.route == route], axis=0)
        clusters = KMeans(min(CENTRES_A_ROUTE, len(vectors)), random_state=0).fit(vectors)
        centres[route] = (clusters.cluster_centers_ * 1000).round().astype(int).tolist()
    usual = [closeness(c.message, centres[c.route]) for c in splits.choose if c.route in centres]
    bar = float(numpy.quantile(usual or [0], _SHARE_TOO_FAR))
    return replace(gate, centres=centres, min_closeness=math.floor(bar * 1000) / 1000)


def _shortfall(options: Sequence[_Figures], off_topic: int, precision: float) -> str:
    best = max(options, key=lambda option: option.interval[0], default=_Figures())
    return (
        f"No threshold is sure to reach {percent(precision)} precision. The most that these cases"
        f" assure is {percent(best.interval[0])}, routing {percent(best.coverage)}. Add to"
        f" the {off_topic} off-topic cases, or lower --precision, or --off-topic-share if fewer"
        " messages will be off-topic."
    )


def _as_text(gate: Gate) -> str:
    """One term a line."""
    head = {key: value for key, value in msgspec.structs.asdict(gate).items() if key != "terms"}
    lines = (f"{compact_json(term)}:{compact_json(row)}" for term, row in gate.terms.items())
    return compact_json(head)[:-1] + ',"terms":{\n' + ",\n".join(lines) + "\n}}\n"
