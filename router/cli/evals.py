"""`reyn eval`, `reyn tune` and `reyn cases`: their arguments."""

import sys
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal

import click
from click.core import ParameterSource

from router.cli import options, output
from router.cli.options import open_layout, open_store
from router.errors import ConfigError, InputError, missing_extra

_PROMPTS = click.Path(exists=True, file_okay=False, path_type=Path)
_cases = click.argument(
    "cases", type=options.PATH, help="CSV, JSONL or YAML, with `message` and `route`."
)
_agent = click.option("--agent", metavar="NAME", help="The agent that routes.  [default: default]")


def _caps(command: Callable[..., None]) -> Callable[..., None]:
    """The fields of `evaluating.Caps`."""
    for option in (
        click.option("--no-cache", is_flag=True, help="Neither use nor keep earlier answers."),
        click.option(
            "--max-cost",
            type=click.FloatRange(0),
            metavar="X",
            help="Stop after this many US dollars.",
        ),
        click.option(
            "--max-calls",
            type=click.IntRange(0),
            metavar="N",
            help="Stop after this many live calls.",
        ),
        click.option(
            "--concurrency",
            type=click.IntRange(1, 1000),
            metavar="N",
            default=8,
            help="Cases in flight at once.",
        ),
    ):
        command = option(command)
    return command


@click.command("eval")
@_cases
@_agent
@click.option(
    "--limit", type=click.IntRange(1), metavar="N", help="Score this many cases, balanced by route."
)
@click.option("--held-out", is_flag=True, help="Only cases that tune holds out.")
@click.option(
    "--repeat", type=click.IntRange(1, 100), metavar="N", default=1, help="Runs of each case."
)
@options.model
@click.option("--prompts", type=_PROMPTS, help="Prompts to lay over the project's.")
@click.option("--against-model", metavar="NAME", help="Compare with this model.")
@click.option("--against-prompts", type=_PROMPTS, help="Compare with these prompts.")
@click.option("--report", type=options.PATH, metavar="FILE", help="Write an HTML page.")
@click.option(
    "--fail-under",
    type=click.FloatRange(0, 1),
    metavar="X",
    help="Exit 1 below this accuracy, from 0 to 1.",
)
@_caps
@options.as_json
@options.project
def evaluate(
    cases: Path,
    agent: str | None,
    limit: int | None,
    held_out: bool,
    repeat: int,
    model: str | None,
    prompts: Path | None,
    against_model: str | None,
    against_prompts: Path | None,
    report: Path | None,
    fail_under: float | None,
    as_json: bool,
    project: Path | None,
    **caps: Any,
) -> None:
    """Score routing on labelled cases. The requests are those that chat sends."""
    from router.cli import evaluating
    from router.evals.cases import balanced
    from router.evals.splits import split

    if report and (report.suffix.lower() not in (".html", ".htm") or report.is_dir()):
        raise click.BadParameter("name a file that ends in .html", param_hint="--report")
    variants = [evaluating.variant(model, prompts)]
    if against_model or against_prompts:
        variants.append(evaluating.variant(against_model or model, against_prompts or prompts))
    with evaluating.evaluator(open_layout(project), agent, evaluating.Caps(**caps)) as evaluator:
        loaded = evaluator.load(cases)
        chosen = balanced(split(loaded).held_out if held_out else loaded, limit)
        result = evaluating.score(evaluator, variants, cases, chosen, repeat, report)
    if as_json:
        output.say_json(result)
    else:
        output.say(evaluating.describe(result))
    evaluating.judge(result, fail_under)


@click.command()
@_cases
@_agent
@click.option("--apply", is_flag=True, help="Write the files if the gain is real.")
@options.model
@click.option(
    "--limit",
    type=click.IntRange(1),
    metavar="N",
    help="Score at most this many cases of each split.",
)
@click.option(
    "--match",
    type=click.Choice(["embeddings", "words"]),
    help="How messages are compared. Without it, both are tried.",
)
@click.option(
    "--reflection-model", metavar="NAME", help="Let this model rewrite the notes and roles too."
)
@click.option("--gate", is_flag=True, help="Train the gate instead; no model calls.")
@click.option(
    "--off-topic-share",
    type=click.FloatRange(0, 0.99),
    metavar="X",
    help="With --gate: the share of messages that are for no other agent.",
    default=0.3,
)
@click.option(
    "--precision",
    type=click.FloatRange(0.5, 1),
    metavar="X",
    help="With --gate: the precision to aim at.",
    default=0.97,
)
@_caps
@options.as_json
@options.project
def tune(
    cases: Path,
    agent: str | None,
    apply: bool,
    model: str | None,
    limit: int | None,
    match: Literal["embeddings", "words"] | None,
    reflection_model: str | None,
    gate: bool,
    off_topic_share: float,
    precision: float,
    as_json: bool,
    project: Path | None,
    **caps: Any,
) -> None:
    """Look for better routing. The gain is measured on held-out cases."""
    from router.cli import evaluating
    from router.evals import tune as tuning
    from router.evals.gate_training import train_gate
    from router.routing.examples import embeddings_problem

    if gate and (reflection_model or limit or model):
        raise click.UsageError("--gate takes no --model, --reflection-model or --limit")
    source = click.get_current_context().get_parameter_source
    if not gate and ParameterSource.COMMANDLINE in map(source, ("off_topic_share", "precision")):
        raise click.UsageError("--off-topic-share and --precision go with --gate")
    if (gate or reflection_model) and (advice := missing_extra("this", "tune")):
        raise ConfigError(advice)
    if match == "embeddings" and (problem := embeddings_problem()):
        raise ConfigError(problem)
    layout = open_layout(project)
    with evaluating.evaluator(layout, agent, evaluating.Caps(**caps)) as evaluator:
        loaded = evaluator.load(cases)
        if gate:
            output.note(f"Training on {len(loaded):,} cases…")
            proposal = train_gate(loaded, evaluator.agent, match, off_topic_share, precision)
        else:
            proposal = tuning.tune(
                evaluator,
                loaded,
                model=model,
                limit=limit,
                match=match,
                reflection_model=reflection_model,
            )
    diff, applied = proposal.diff(layout), apply and proposal.gain_is_real
    if applied:
        proposal.apply(layout)
    if as_json:
        outcome = {
            "gain_is_real": proposal.gain_is_real,
            "applied": applied,
            "files": [path for path, text in proposal.files.items() if text],
        }
        output.say_json(proposal.figures | outcome | evaluating.spent(evaluator) | {"diff": diff})
    else:
        spent = evaluating.spending(evaluating.spent(evaluator))
        next_step = "Applied." if applied else "The gain is real: --apply writes these files."
        conclusion = (
            next_step if proposal.gain_is_real else "No gain was shown, so nothing is written."
        )
        output.say("\n".join([diff, "", *proposal.findings, spent, conclusion]).lstrip("\n"))
    if apply and not applied:
        sys.exit(1)


@click.command()
@_agent
@options.since
@options.project
def cases(agent: str | None, since: datetime | None, project: Path | None) -> None:
    """Make cases from real turns. The file is private, and for you to correct."""
    from router import files
    from router.evals.cases import as_csv
    from router.evals.harvest import harvest
    from router.scaffold import keep_state_out_of_git

    layout, name = open_layout(project), open_store(project).current().enabled_profile(agent).name
    if not (rows := harvest(layout, name, since)):
        raise InputError(
            f"the event log has no turns of {name}"
            + (f" since {since:%Y-%m-%d %H:%M}" if since else "")
        )
    keep_state_out_of_git(layout)
    path = layout.cases / f"{name}-{datetime.now(UTC):%Y%m%d-%H%M%S}.csv"
    files.replace(path, as_csv(rows))
    output.note(
        f"{len(rows)} turns, labelled with what happened. Correct `route` and `remember` in:"
    )
    output.say(str(path))
