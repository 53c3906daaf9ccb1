"""From trials to figures. Errors and cases that were not run are counted apart."""

import math
import statistics
from collections import Counter
from collections.abc import Sequence

from router.evals.calls import NO_TOOL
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
    scored = (trial for case in run for trial in case if trial.status == "scored")
    return Counter((trial.case.route, trial.route) for trial in scored if trial.case.route)


def _tool_figures(scored: Sequence[Trial]) -> Json:
    """How often each expected tool was `called`, and how often with the `right` arguments."""
    checked = [trial for trial in scored if trial.case.tool]
    tools = {}
    for tool in sorted({trial.case.tool for trial in checked}):
        trials = [trial for trial in checked if trial.case.tool == tool]
        right = sum(map(_called_right, trials))
        called = sum(any(call.tool == tool for call in trial.calls) for trial in trials)
        tools[tool] = {
            "cases": len({trial.case.where for trial in trials}),
            "called": None if tool == NO_TOOL else _share(called, len(trials)),
            "right": _share(right, len(trials)),
        }
    return {
        "tool_accuracy": _share(sum(map(_called_right, checked)), len(checked)),
        "tools": tools,
        "stopped_at_effects": sum(bool(trial.stopped_at) for trial in scored),
    }


def _called_right(trial: Trial) -> bool:
    """A turn that broke down gets no credit for calling nothing."""
    return not (trial.call_fault or (trial.error and not trial.calls))


def summarise(run: Run) -> Json:
    trials = [trial for case in run for trial in case]
    scored = [trial for trial in trials if trial.status == "scored"]
    scores = [score for case in run if (score := case_score(case)) is not None]
    # Repeats of a case are not independent, so the interval counts cases.
    accuracy = _share(sum(scores), len(scores))
    pairs = confusion_matrix(run)
    routed = [trial for trial in scored if trial.case.route]
    expected, chosen = Counter(t.case.route for t in routed), Counter(t.route for t in routed)
    labelled = Counter(case[0].case.route for case in run if case_score(case) is not None)
    rerun = (case for case in run if len(case) > 1 and case[0].case.route)
    repeated = [{t.route for t in case if t.status == "scored"} for case in rerun]
    gated = [trial for trial in routed if trial.gated]
    usage = sum((trial.usage for trial in scored), Usage())
    return {
        "cases": len(run),
        "scored": len(scores),
        "errors": sum(trial.status == "error" for trial in trials),
        "not_run": sum(trial.status == "not_run" for trial in trials),
        "accuracy": accuracy,
        "interval": interval(accuracy or 0, len(scores)),
        "route_accuracy": _share(sum(pairs[route, route] for route in expected), len(routed)),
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
        **_tool_figures(scored),
        "saves": sum(trial.saved for trial in scored),
        "wrong_saves": sum(t.saved and t.case.remember is False for t in scored),
        "missed_saves": sum(not t.saved and t.case.remember is True for t in scored),
        "stability": _share(sum(len(routes) == 1 for routes in repeated), sum(map(bool, repeated))),
        "gated": len(gated),
        "gate_precision": _share(sum(t.route == t.case.route for t in gated), len(gated)),
        "input_tokens": usage.input_tokens,
        "output_tokens": usage.output_tokens,
        "failures": list(map(_failure, failing(run))),
    }


def _failure(trial: Trial) -> Json:
    found = {"where": trial.case.where, "message": trial.case.message}
    calls = {"calls": trial.calls} if trial.calls else {}
    return found | {"faults": trial.faults, "error": trial.error} | calls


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
