"""Tries nearest examples and rewritten wording, and scores the best on cases that neither saw."""

from collections import Counter
from collections.abc import Sequence

import msgspec

from router.errors import ConfigError, log
from router.evals import scores
from router.evals.cases import Case, Splits, balanced, split
from router.evals.guests import with_guests_marked
from router.evals.proposal import Changes, Proposal, removals
from router.evals.rewrite import rewrite
from router.evals.runner import Evaluator, Variant
from router.evals.scores import percent
from router.routing.examples import Examples, ExamplesFile, Match, embeddings_installed
from router.routing.tuning import EXAMPLES, GATE, PRIVATE_EXAMPLES, PRIVATE_GATE
from router.storage.layout import agent_routing


def tune(
    evaluator: Evaluator,
    cases: Sequence[Case],
    model: str | None,
    limit: int | None,
    match: Match | None,
    reflection_model: str | None,
) -> Proposal:
    """`limit` caps the cases that a model is asked about in each split."""
    cases = with_guests_marked(cases, evaluator.origin)
    splits = split(cases)
    # A case with no route is scored, but teaches nothing about routing.
    routed = split([case for case in cases if case.route])
    findings = ["Split: {} to fit, {} to choose, {} held out.".format(*map(len, splits))]
    if guests := sum(case.from_guest for case in cases):
        findings.append(f"{guests} cases are guests' words, which never become examples.")
    match = match or _better_match(evaluator, routed, findings)
    no_examples = removals(evaluator.agent, EXAMPLES, PRIVATE_EXAMPLES)
    # A gate would take the easy cases from both sides, and hide the difference.
    no_gate = removals(evaluator.agent, GATE, PRIVATE_GATE)
    best, wording = "examples", {}
    if reflection_model:
        choose = balanced(splits.choose, limit)
        # What an earlier run applied has seen the choosing split.
        unseen = Variant("rewriting", model, no_examples | no_gate)
        wording = rewrite(evaluator, unseen, reflection_model, routed.fit, choose)
        examples = _example_files(evaluator.agent, routed.fit, match)
        options = {"examples": examples, "rewritten": wording, "both": examples | wording}
        accuracies = {}
        for name, changes in options.items() if wording else ():
            run = evaluator.run_whole(Variant(name, model, {**unseen.files, **changes}), choose)
            accuracies[name] = scores.summarise(run)["accuracy"]
            findings.append(f"On the choosing split, {name}: {percent(accuracies[name])}")
        if not wording:
            findings.append("No rewritten wording beat the current one on the choosing split.")
        best = max(accuracies, key=accuracies.__getitem__, default=best)
    files = no_examples
    if best != "rewritten":
        files = _example_files(evaluator.agent, [*routed.fit, *routed.choose], match)
    if best != "examples":
        files = files | wording
    held_out = balanced(splits.held_out, limit)
    before = evaluator.run_whole(Variant("current", model, no_gate), held_out)
    after = evaluator.run_whole(Variant("tuned", model, no_gate | files), held_out)
    comparison = scores.compare(before, after)
    old, new = (scores.summarise(run)["accuracy"] for run in (before, after))
    findings.append(f"Held out: {percent(old)} → {percent(new)}, {scores.verdict(comparison)}")
    is_real = comparison["significant"] and len(comparison["better"]) > len(comparison["worse"])
    figures = {"before": old, "after": new, "comparison": comparison}
    return Proposal(files, is_real, findings, figures)


def _examples(cases: Sequence[Case], match: Match) -> ExamplesFile:
    """A follow-up means nothing without its history, and a save is no example of routing."""
    by_route: dict[str, list[str]] = {}
    for case in cases:
        if not (case.history or case.remember or case.from_guest):
            by_route.setdefault(case.route, []).append(case.message)
    examples = {route: sorted(set(messages)) for route, messages in sorted(by_route.items())}
    return ExamplesFile(match=match, examples=examples)


def _example_files(agent: str, cases: Sequence[Case], match: Match) -> Changes:
    """Both files, so that none from an earlier run stays beside them."""
    texts = removals(agent, EXAMPLES, PRIVATE_EXAMPLES)
    for name, private in ((EXAMPLES, False), (PRIVATE_EXAMPLES, True)):
        if (file := _examples([c for c in cases if c.private == private], match)).examples:
            text = msgspec.json.format(msgspec.json.encode(file)).decode()
            texts[f"{agent_routing(agent)}/{name}"] = text + "\n"
    return texts


def _better_match(evaluator: Evaluator, splits: Splits, findings: list[str]) -> Match:
    """Whichever finds neighbours with the right label more often. No model is called."""
    right: Counter[Match] = Counter()
    ways: tuple[Match, ...] = ("words", "embeddings") if embeddings_installed() else ("words",)
    for way in ways:
        examples = Examples([_examples(splits.fit, way)], evaluator.origin.cache)
        try:
            nearest = ((c, examples.nearest(c.message, evaluator.routes)) for c in splits.choose)
            right[way] = sum(bool(found) and found[-1].route == c.route for c, found in nearest)
        except ConfigError as error:
            log.warning("%s; examples are matched by their words", error)
    shares = (f"{percent(count / len(splits.choose))} by {way}" for way, count in right.items())
    findings.append(f"The nearest example has the right label for {' and '.join(shares)}.")
    if len(ways) == 1:
        findings.append("With the extra `tune`, embeddings are tried too, and often do better.")
    return right.most_common(1)[0][0]
