"""Tries nearest examples and rewritten wording, and scores the best on cases that neither saw."""

from collections import Counter
from collections.abc import Sequence

import msgspec

from router.errors import ConfigError, log
from router.evals import scores
from router.evals.cases import Case, balanced
from router.evals.proposal import Proposal, removals
from router.evals.runner import Evaluator, Variant
from router.evals.splits import Splits, split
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
    splits = split(cases)
    findings = ["Split: {} to fit, {} to choose, {} held out.".format(*map(len, splits))]
    match = match or _better_match(evaluator, splits, findings)
    use_examples, rewritten = True, {}
    if reflection_model:
        from router.evals.rewrite import rewrite

        choose = balanced(splits.choose, limit)
        # What an earlier run applied has seen the choosing split.
        unseen = Variant(
            "rewriting",
            model,
            removals(evaluator.agent, EXAMPLES, PRIVATE_EXAMPLES, GATE, PRIVATE_GATE),
        )
        rewritten = rewrite(evaluator, unseen, reflection_model, splits.fit, choose)
        examples = _example_files(evaluator, splits.fit, match)
        options = {
            "examples": (True, {}),
            "rewritten": (False, rewritten),
            "both": (True, rewritten),
        }
        accuracies = {}
        for name, (with_examples, wording) in options.items() if rewritten else ():
            variant = Variant(
                name, model, {**unseen.files, **(examples if with_examples else {}), **wording}
            )
            accuracies[name] = scores.summarise(evaluator.run_whole(variant, choose))["accuracy"]
            findings.append(f"On the choosing split, {name}: {scores.percent(accuracies[name])}")
        if not rewritten:
            findings.append("No rewritten wording beat the current one on the choosing split.")
        use_examples, rewritten = options[
            max(accuracies, key=accuracies.__getitem__, default="examples")
        ]
    files = (
        _example_files(evaluator, [*splits.fit, *splits.choose], match)
        if use_examples
        else removals(evaluator.agent, EXAMPLES, PRIVATE_EXAMPLES)
    )
    # A gate would take the easy cases from both sides, and hide the difference.
    no_gate = removals(evaluator.agent, GATE, PRIVATE_GATE)
    held_out = balanced(splits.held_out, limit)
    before = evaluator.run_whole(Variant("current", model, no_gate), held_out)
    after = evaluator.run_whole(Variant("tuned", model, no_gate | files | rewritten), held_out)
    comparison = scores.compare(before, after)
    old, new = (scores.summarise(run)["accuracy"] for run in (before, after))
    findings.append(
        f"Held out: {scores.percent(old)} → {scores.percent(new)}, {scores.verdict(comparison)}"
    )
    is_real = comparison["significant"] and len(comparison["better"]) > len(comparison["worse"])
    figures = {"before": old, "after": new, "comparison": comparison}
    return Proposal(files | rewritten, is_real, findings, figures)


def _examples(cases: Sequence[Case], match: Match) -> ExamplesFile:
    """A follow-up means nothing without its history, and a save is no example of routing."""
    by_route: dict[str, list[str]] = {}
    for case in cases:
        if not (case.history or case.remember):
            by_route.setdefault(case.route, []).append(case.message)
    return ExamplesFile(
        match=match, examples={r: sorted(set(m)) for r, m in sorted(by_route.items())}
    )


def _example_files(
    evaluator: Evaluator, cases: Sequence[Case], match: Match
) -> dict[str, str | None]:
    """Both files, so that none from an earlier run stays beside them."""
    texts = removals(evaluator.agent, EXAMPLES, PRIVATE_EXAMPLES)
    for name, private in ((EXAMPLES, False), (PRIVATE_EXAMPLES, True)):
        if (file := _examples([c for c in cases if c.private == private], match)).examples:
            text = msgspec.json.format(msgspec.json.encode(file)).decode()
            texts[f"{agent_routing(evaluator.agent)}/{name}"] = text + "\n"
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
    shares = (
        f"{scores.percent(count / len(splits.choose))} by {way}" for way, count in right.items()
    )
    findings.append(f"The nearest example has the right label for {' and '.join(shares)}.")
    if len(ways) == 1:
        findings.append("With the extra `tune`, embeddings are tried too, and often do better.")
    return right.most_common(1)[0][0]
