"""Setting up an evaluation, showing its progress, and putting its figures into words."""

import logging
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

from router import documents
from router.cli import output
from router.errors import InputError, LimitError, ModelError, suggestion
from router.evals import scores
from router.evals.cases import Case
from router.evals.meter import CapReached, Meter
from router.evals.runner import Evaluator, Variant
from router.evals.scores import percent
from router.layout import Layout, agent_routing, bundled
from router.messages import Json
from router.routing.tuning import Tuning
from router.scaffold import keep_state_out_of_git

log = logging.getLogger("router")

MAX_LISTED = 10


class Caps(NamedTuple):
    concurrency: int
    max_calls: int | None
    max_cost: float | None
    no_cache: bool


def variant(model: str | None, prompts: Path | None) -> Variant:
    if prompts and not any(prompts.glob("*.j2")):
        raise InputError(f"{prompts} holds no .j2 template")
    shipped = [path.name for path in bundled("prompts").iterdir()]
    if prompts and not any((prompts / name).exists() for name in shipped):
        first = min(path.name for path in prompts.glob("*.j2"))
        log.warning(
            "%s replaces no bundled template%s", prompts / first, suggestion(first, shipped)
        )
    laid_over = prompts.glob("*.j2") if prompts else ()
    files = {f"prompts/{path.name}": documents.read(path) for path in laid_over}
    return Variant(
        ", ".join(str(part) for part in (model, prompts) if part) or "current", model, files
    )


@contextmanager
def evaluator(layout: Layout, agent: str | None, caps: Caps) -> Iterator[Evaluator]:
    keep_state_out_of_git(layout)
    meter = Meter(
        None if caps.no_cache else layout.cache / "eval.jsonl", caps.max_calls, caps.max_cost
    )
    made = Evaluator(layout, agent, meter, caps.concurrency)
    with ExitStack() as stack:
        if sys.stderr.isatty():
            from rich.console import Console
            from rich.markup import escape
            from rich.progress import MofNCompleteColumn, Progress

            columns = (*Progress.get_default_columns(), MofNCompleteColumn())
            bar = stack.enter_context(
                Progress(*columns, console=Console(stderr=True), transient=True)
            )
            task = bar.add_task("Starting", total=None)
            made.on_progress = lambda name, done, total: bar.update(
                task, description=escape(output.printable(name)), completed=done, total=total
            )
        yield made


def spent(evaluator: Evaluator) -> Json:
    meter = evaluator.meter
    return {
        "model_calls": meter.live_calls,
        "cached_calls": meter.cached_calls,
        "cost_usd": meter.cost,
    }


def score(
    evaluator: Evaluator,
    variants: Sequence[Variant],
    file: Path,
    cases: Sequence[Case],
    repeats: int,
    report: Path | None,
) -> Json:
    """The first variant's figures, with the second's under `against`."""
    if len({variant.name for variant in variants}) < len(variants):
        raise InputError("the two sides of the comparison are the same")
    _warn_if_tuned_on(evaluator, cases)
    started = time.monotonic()
    runs = {variant.name: evaluator.run(variant, cases, repeats) for variant in variants}
    first, *others = ({"name": name, **scores.summarise(run)} for name, run in runs.items())
    result: Json = first | spent(evaluator) | {"seconds": time.monotonic() - started}
    if others:
        result |= {"against": others[0], "comparison": scores.compare(*runs.values())}
    if report:
        from router.evals.report import write_report

        write_report(report, f"{evaluator.agent} on {file.name}", runs, result.get("comparison"))
        output.note(f"Wrote {report}")
    return result


def _warn_if_tuned_on(evaluator: Evaluator, cases: Sequence[Case]) -> None:
    origin = evaluator.origin
    tuning = Tuning(origin.root / agent_routing(evaluator.agent), origin.cache).refreshed()
    examples = tuning.examples(private=True)
    if seen := sum(case.message in examples for case in cases) if examples else 0:
        log.warning(
            "%d of these cases are the agent's own examples; --held-out leaves them out", seen
        )


def spending(figures: Json) -> str:
    cost = "unknown" if figures["cost_usd"] is None else f"${figures['cost_usd']:.4f}"
    calls = f"{figures['model_calls']:,} model calls and {figures['cached_calls']:,} from the cache"
    return f"{calls}; cost {cost}"


def describe(result: Json) -> str:
    parts = [_figures(side) for side in (result, result.get("against")) if side]
    if comparison := result.get("comparison"):
        parts.append(
            f"{result['against']['name']} against {result['name']}: {scores.verdict(comparison)}"
        )
    return "\n\n".join([*parts, f"{spending(result)}; {result['seconds']:.1f} s"])


def _figures(side: Json) -> str:
    low, high = map(percent, side["interval"])
    rows = [
        (name, str(figures["cases"]), percent(figures["precision"]), percent(figures["recall"]))
        for name, figures in side["agents"].items()
    ]
    confusions = [f"{c['expected']} → {c['got']} ({c['count']})" for c in side["confusions"]]
    lines = [
        f"{side['name']}: accuracy {percent(side['accuracy'])} (95% interval {low} to {high});"
        f" {side['scored']:,} of {side['cases']:,} cases scored,"
        f" {side['errors']} errors, {side['not_run']} not run",
        output.table(("AGENT", "CASES", "PRECISION", "RECALL"), rows),
        f"Confused most: {', '.join(confusions[:MAX_LISTED]) or 'none'}",
        f"Saves: {side['saves']}, {side['wrong_saves']} wrong; {side['missed_saves']} missed",
        f"Tokens: {side['input_tokens']:,} in, {side['output_tokens']:,} out",
    ]
    if side["stability"] is not None:
        lines.append(f"The same route on every repeat: {percent(side['stability'])}")
    if side["gated"]:
        lines.append(
            f"Routed by the gate: {side['gated']:,}, {percent(side['gate_precision'])} right"
        )
    for failure in side["failures"][:MAX_LISTED]:
        reason = output.excerpt(failure["error"], 200) or "; ".join(failure["faults"])
        lines.append(f"  {failure['where']}: “{output.excerpt(failure['message'])}”: {reason}")
    if more := side["failures"][MAX_LISTED:]:
        lines.append(f"  and {len(more):,} more; see --report or --json")
    return "\n".join(lines)


def judge(result: Json, fail_under: float | None) -> None:
    """A run that is not whole is a failure, whatever its accuracy."""
    for side in filter(None, (result, result.get("against"))):
        if side["not_run"]:
            raise LimitError(CapReached.ADVICE)
        if side["errors"]:
            raise ModelError(
                f"the provider failed {side['errors']} times; run it again to retry those"
            )
        if fail_under is not None and side["accuracy"] < fail_under:
            accuracy = percent(side["accuracy"])
            raise LimitError(f"{side['name']}: accuracy {accuracy} is under {percent(fail_under)}")
