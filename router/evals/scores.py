"""From trials to figures. Errors and cases that were not run are counted apart."""

import math
import statistics
from collections import Counter
from collections.abc import Sequence

from router.evals.runner import Run, Trial
from router.models.base import Usage
from router.text import Json

SIGNIFICANCE = 0.05
_Z_95 = 1.96


def interval(share: float, count: float) -> tuple[float, float]:
    """Wilson's 95% interval."""
    if not count:
        return 0.0, 1.0
    spread = _Z_95**2 / count
    half = math.sqrt(spread * share * (1 - share) + spread**2 / 4)
    low, high = ((share + spread / 2 + side * half) / (1 + spread) for side in (-1, 1))
    return max(min(low, share), 0.0), min(max(high, share), 1.0)


def case_score(trials: Sequence[Trial]) -> float | None:
    """The share of its scored trials that passed every check."""
    passed = [not trial.faults for trial in trials if trial.status == "scored"]
    return statistics.fmean(passed) if passed else None


def _share(part: float, whole: float) -> float | None:
    return part / whole if whole else None


def confusion_matrix(run: Run) -> Counter[tuple[str, str]]:
    """The scored trials, counted by expected and chosen route."""
    return Counter((t.case.route, t.route) for case in run for t in case if t.status == "scored")


def summarise(run: Run) -> Json:
    trials = [trial for case in run for trial in case]
    scored = [trial for trial in trials if trial.status == "scored"]
    scores = [score for case in run if (score := case_score(case)) is not None]
    # Repeats of a case are not independent, so the interval counts cases.
    accuracy = _share(sum(scores), len(scores))
    pairs = confusion_matrix(run)
    expected, chosen = Counter(t.case.route for t in scored), Counter(t.route for t in scored)
    labelled = Counter(case[0].case.route for case in run if case_score(case) is not None)
    repeated = [{t.route for t in case if t.status == "scored"} for case in run if len(case) > 1]
    gated = [trial for trial in scored if trial.gated]
    usage = sum((trial.usage for trial in scored), Usage())
    return {
        "cases": len(run),
        "scored": len(scores),
        "errors": sum(trial.status == "error" for trial in trials),
        "not_run": sum(trial.status == "not_run" for trial in trials),
        "accuracy": accuracy,
        "interval": interval(accuracy or 0, len(scores)),
        "route_accuracy": _share(sum(pairs[route, route] for route in expected), len(scored)),
        "agents": {
            route: {
                "cases": labelled[route],
                "precision": _share(pairs[route, route], chosen[route]),
                "recall": _share(pairs[route, route], expected[route]),
            }
            for route in sorted({*expected, *chosen})
        },
        "confusions": [
            {"expected": wanted, "got": got, "count": count}
            for (wanted, got), count in sorted(pairs.items(), key=lambda item: (-item[1], item[0]))
            if wanted != got
        ],
        "saves": sum(trial.saved for trial in scored),
        "wrong_saves": sum(t.saved and t.case.remember is False for t in scored),
        "missed_saves": sum(not t.saved and t.case.remember is True for t in scored),
        "stability": _share(sum(len(routes) == 1 for routes in repeated), sum(map(bool, repeated))),
        "gated": len(gated),
        "gate_precision": _share(sum(t.route == t.case.route for t in gated), len(gated)),
        "input_tokens": usage.input_tokens,
        "output_tokens": usage.output_tokens,
        "failures": [
            {"where": t.case.where, "message": t.case.message, "faults": t.faults, "error": t.error}
            for t in failing(run)
        ],
    }


def failing(run: Run) -> list[Trial]:
    """One trial of each case that failed or met an error."""
    bad = ([trial for trial in case if trial.status == "error" or trial.faults] for case in run)
    return [trials[0] for trials in bad if trials]


def compare(first: Run, second: Run) -> Json:
    """An exact two-sided sign test over the cases that both scored."""
    better: list[Json] = []
    worse: list[Json] = []
    differences = []
    for ours, theirs in zip(first, second, strict=True):
        old, new = case_score(ours), case_score(theirs)
        if old is not None and new is not None:
            differences.append(new - old)
            case = ours[0].case
            change = {"where": case.where, "message": case.message, "expected": case.route}
            change |= {"first": ours[0].route, "second": theirs[0].route}
            if new != old:
                (better if new > old else worse).append(change)
    changed = len(better) + len(worse)
    tail: int = sum(math.comb(changed, k) for k in range(min(len(better), len(worse)) + 1))
    p_value = min(2 * tail / 2**changed, 1.0)
    return {
        "cases": len(differences),
        "difference": statistics.fmean(differences) if differences else 0.0,
        "better": better,
        "worse": worse,
        "p_value": p_value,
        "significant": p_value < SIGNIFICANCE,
    }


def verdict(comparison: Json) -> str:
    if not comparison["cases"]:
        return "no case was scored on both sides"
    counts = f"{len(comparison['better'])} cases better, {len(comparison['worse'])} worse"
    judgement = "more than noise" if comparison["significant"] else "within noise"
    change = f"{comparison['difference'] * 100:+.1f} points over {comparison['cases']} cases"
    return f"{change} ({counts}): {judgement} (p = {comparison['p_value']:.2g})"


def percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"
