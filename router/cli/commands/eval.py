"""`reyn eval`."""

import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any

import jinja2
import typer

from router.cli import evaluation, output, people
from router.cli.evaluation import spending, spent
from router.cli.options import (
    AsJson,
    Channel,
    ModelName,
    ProjectDir,
    RoutingAgent,
    User,
    flag,
    value,
)
from router.errors import InputError, LimitError, ModelError, log, suggestion
from router.evals import scores
from router.evals.cases import Case, balanced, split
from router.evals.meter import CapReached
from router.evals.runner import Evaluator, Run, Variant
from router.evals.scores import percent
from router.routing.tuning import tuning_index
from router.storage import documents, files
from router.storage.layout import agent_routing, bundled
from router.text import Json, compact_json

MAX_LISTED, MAX_LISTED_IN_REPORT = 10, 200
_FOLDER: dict[str, Any] = {"exists": True, "file_okay": False}
_LIMIT = value("N", "Score this many cases, balanced by route.", min=1)
_PROMPTS = value("VALUE", "Prompts to lay over the project's.", **_FOLDER)
_OTHER_PROMPTS = value("VALUE", "Compare with these prompts.", **_FOLDER)
_FAIL_UNDER = value("X", "Exit 1 below this accuracy, from 0 to 1.", min=0, max=1)


def run(
    cases: evaluation.Cases,
    agent: RoutingAgent = None,
    user: User = None,
    channel: Channel = None,
    limit: Annotated[int | None, _LIMIT] = None,
    held_out: Annotated[bool, flag("--held-out", help="Only cases that tune holds out.")] = False,
    repeat: Annotated[int, value("N", "Runs of each case.", min=1, max=100)] = 1,
    model: ModelName = None,
    prompts: Annotated[Path | None, _PROMPTS] = None,
    against_model: Annotated[str | None, value("NAME", "Compare with this model.")] = None,
    against_prompts: Annotated[Path | None, _OTHER_PROMPTS] = None,
    report: Annotated[Path | None, value("FILE", "Write an HTML page.")] = None,
    fail_under: Annotated[float | None, _FAIL_UNDER] = None,
    concurrency: evaluation.Concurrency = 8,
    max_calls: evaluation.MaxCalls = None,
    max_cost: evaluation.MaxCost = None,
    no_cache: evaluation.NoCache = False,
    as_json: AsJson = False,
    project: ProjectDir = None,
) -> None:
    if report and (report.suffix.lower() not in (".html", ".htm") or report.is_dir()):
        raise typer.BadParameter("name a file that ends in .html", param_hint="--report")
    variants = [variant(model, prompts)]
    if against_model or against_prompts:
        variants.append(variant(against_model or model, against_prompts or prompts))
    with evaluation.evaluator(project, agent, concurrency, max_calls, max_cost, no_cache) as made:
        made.sender = people.sender_meant(made.origin, user, channel)
        if not made.sender.may_use(made.agent):
            raise InputError(f"no peer group of this user has the agent {made.agent}")
        loaded = made.load(cases)
        chosen = balanced(split(loaded).held_out if held_out else loaded, limit)
        if len({variant.name for variant in variants}) < len(variants):
            raise InputError("the two sides of the comparison are the same")
        _warn_if_tuned_on(made, chosen)
        started = time.monotonic()
        runs = {variant.name: made.run(variant, chosen, repeat) for variant in variants}
        result = figures(runs, spent(made.meter) | {"seconds": time.monotonic() - started})
        if report:
            write_report(report, f"{made.agent} on {cases.name}", runs, result.get("comparison"))
            output.note(f"Wrote {report}")
    output.show(as_json, result, describe(result))
    judge(result, fail_under)


def variant(model: str | None, prompts: Path | None) -> Variant:
    name = ", ".join(str(part) for part in (model, prompts) if part) or "current"
    if not prompts:
        return Variant(name, model)
    if not (templates := sorted(prompts.glob("*.j2"))):
        raise InputError(f"{prompts} holds no .j2 template")
    shipped = [path.name for path in bundled("prompts").iterdir()]
    if not any((prompts / file).exists() for file in shipped):
        hint = suggestion(templates[0].name, shipped)
        log.warning("%s replaces no bundled template%s", templates[0], hint)
    return Variant(name, model, {f"prompts/{t.name}": documents.read(t) for t in templates})


def figures(runs: dict[str, Run], costs: Json) -> Json:
    """The first variant's figures, with the second's under `against`."""
    first, *others = ({"name": name, **scores.summarise(run)} for name, run in runs.items())
    if not others:
        return first | costs
    return first | costs | {"against": others[0], "comparison": scores.compare(*runs.values())}


def _warn_if_tuned_on(evaluator: Evaluator, cases: Sequence[Case]) -> None:
    origin = evaluator.origin
    (index := tuning_index(origin.root / agent_routing(evaluator.agent), origin.cache)).refresh()
    examples = index.view.private.examples
    if seen := sum(case.message in examples for case in cases) if examples else 0:
        warning = "%d of these cases are the agent's own examples; --held-out leaves them out"
        log.warning(warning, seen)


def describe(result: Json) -> str:
    parts = [_describe_side(side) for side in (result, result.get("against")) if side]
    if comparison := result.get("comparison"):
        sides = f"{result['against']['name']} against {result['name']}"
        parts.append(f"{sides}: {scores.verdict(comparison)}")
    return "\n\n".join([*parts, f"{spending(result)}; {result['seconds']:.1f} s"])


def _describe_side(side: Json) -> str:
    low, high = map(percent, side["interval"])
    lines = [
        f"{side['name']}: accuracy {percent(side['accuracy'])} (95% interval {low} to {high});"
        f" {side['scored']:,} of {side['cases']:,} cases scored,"
        f" {side['errors']} errors, {side['not_run']} not run",
        *_routing_lines(side),
        *_tool_lines(side),
        f"Saves: {side['saves']}, {side['wrong_saves']} wrong; {side['missed_saves']} missed",
        f"Tokens: {side['input_tokens']:,} in, {side['output_tokens']:,} out",
    ]
    if side["stability"] is not None:
        lines.append(f"The same route on every repeat: {percent(side['stability'])}")
    if side["gated"]:
        right = percent(side["gate_precision"])
        lines.append(f"Routed by the gate: {side['gated']:,}, {right} right")
    for failure in side["failures"][:MAX_LISTED]:
        reason = output.excerpt(failure["error"], 200) or "; ".join(failure["faults"])
        lines.append(f"  {failure['where']}: “{output.excerpt(failure['message'])}”: {reason}")
    if more := side["failures"][MAX_LISTED:]:
        lines.append(f"  and {len(more):,} more; see --report or --json")
    return "\n".join(lines)


def _routing_lines(side: Json) -> Iterator[str]:
    rows = [
        (name, str(agent["cases"]), percent(agent["precision"]), percent(agent["recall"]))
        for name, agent in side["agents"].items()
    ]
    confusions = [f"{c['expected']} → {c['got']} ({c['count']})" for c in side["confusions"]]
    if rows:
        yield output.table(("AGENT", "CASES", "PRECISION", "RECALL"), rows)
        yield f"Confused most: {', '.join(confusions[:MAX_LISTED]) or 'none'}"


def _tool_lines(side: Json) -> Iterator[str]:
    rows = [
        (name, str(tool["cases"]), percent(tool["called"]), percent(tool["right"]))
        for name, tool in side["tools"].items()
    ]
    if rows:
        yield output.table(("TOOL", "CASES", "CALLED", "RIGHT"), rows)
        yield f"The right tool, with the right arguments: {percent(side['tool_accuracy'])}"
    if side["stopped_at_effects"]:
        yield f"Ended at an effect, which was not run: {side['stopped_at_effects']:,}"


def write_report(path: Path, title: str, runs: dict[str, Run], comparison: Json | None) -> None:
    """One self-contained HTML page. It holds prompts, and so memory: only its owner may read it."""
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
    filters = (scores.confusion_matrix, scores.failing, scores.summarise, scores.verdict, percent)
    environment.filters |= {function.__name__: function for function in (*filters, compact_json)}
    template = environment.from_string(Path(__file__).with_name("eval.html.j2").read_text("utf-8"))
    variables = {"title": title, "runs": runs, "names": list(runs), "comparison": comparison}
    files.replace(path, template.render(variables, most=MAX_LISTED_IN_REPORT))


def judge(result: Json, fail_under: float | None) -> None:
    """A run that is not whole is a failure, whatever its accuracy."""
    for side in filter(None, (result, result.get("against"))):
        if side["not_run"]:
            raise LimitError(CapReached.ADVICE)
        if side["errors"]:
            advice = "run it again to retry those"
            raise ModelError(f"the provider failed {side['errors']} times; {advice}")
        if fail_under is not None and side["accuracy"] < fail_under:
            accuracy = percent(side["accuracy"])
            raise LimitError(f"{side['name']}: accuracy {accuracy} is under {percent(fail_under)}")
