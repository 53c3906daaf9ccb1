"""`reyn eval`, `reyn tune` and `reyn cases`: their arguments."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Literal

import typer

from router.cli import output
from router.cli.events import SinceOption, parse_since
from router.cli.options import JsonOption, ModelOption, ProjectOption, open_layout, open_store
from router.errors import ConfigError, InputError, missing_extra

CasesFile = Annotated[Path, typer.Argument(help="CSV, JSONL or YAML, with `message` and `route`.")]
Agent = Annotated[str | None, typer.Option(help="The agent that routes. Default: `default`.")]
Limit = Annotated[
    int | None,
    typer.Option(min=1, help="Score this many cases, balanced by route; for tune, in each split."),
]
Concurrency = Annotated[int, typer.Option(min=1, max=1000, help="Cases in flight at once.")]
MaxCalls = Annotated[int | None, typer.Option(min=0, help="Stop after this many live calls.")]
MaxCost = Annotated[float | None, typer.Option(min=0, help="Stop after this many US dollars.")]
NoCache = Annotated[bool, typer.Option("--no-cache", help="Neither use nor keep earlier answers.")]
Folder = typer.Option(
    metavar="DIR", exists=True, file_okay=False, help="Prompts to lay over the project's."
)


def evaluate(
    cases: CasesFile,
    agent: Agent = None,
    limit: Limit = None,
    held_out: Annotated[
        bool, typer.Option("--held-out", help="Only cases that tune holds out.")
    ] = False,
    repeat: Annotated[int, typer.Option(min=1, max=100, help="Runs of each case.")] = 1,
    model: ModelOption = None,
    prompts: Annotated[Path | None, Folder] = None,
    against_model: Annotated[str | None, typer.Option(help="Compare with this model.")] = None,
    against_prompts: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR", exists=True, file_okay=False, help="Compare with these prompts."
        ),
    ] = None,
    report: Annotated[Path | None, typer.Option(metavar="FILE", help="Write an HTML page.")] = None,
    fail_under: Annotated[
        float | None, typer.Option(min=0, max=1, help="Exit 1 below this accuracy, from 0 to 1.")
    ] = None,
    concurrency: Concurrency = 8,
    max_calls: MaxCalls = None,
    max_cost: MaxCost = None,
    no_cache: NoCache = False,
    as_json: JsonOption = False,
    project: ProjectOption = None,
) -> None:
    """Score an agent's routing on labelled cases, with the requests that chat sends."""
    from router.cli import evaluating
    from router.evals.cases import balanced
    from router.evals.splits import split

    if report and (report.suffix.lower() not in (".html", ".htm") or report.is_dir()):
        raise typer.BadParameter("name a file that ends in .html", param_hint="--report")
    variants = [evaluating.variant(model, prompts)]
    if against_model or against_prompts:
        variants.append(evaluating.variant(against_model or model, against_prompts or prompts))
    caps = evaluating.Caps(concurrency, max_calls, max_cost, no_cache)
    with evaluating.evaluator(open_layout(project), agent, caps) as evaluator:
        loaded = evaluator.load(cases)
        chosen = balanced(split(loaded).held_out if held_out else loaded, limit)
        result = evaluating.score(evaluator, variants, cases, chosen, repeat, report)
    if as_json:
        output.say_json(result)
    else:
        output.say(evaluating.describe(result))
    evaluating.judge(result, fail_under)


def tune(
    cases: CasesFile,
    agent: Agent = None,
    apply: Annotated[
        bool, typer.Option("--apply", help="Write the files if the gain is real.")
    ] = False,
    model: ModelOption = None,
    limit: Limit = None,
    match: Annotated[
        Literal["embeddings", "words"] | None,
        typer.Option(help="embeddings or words. Default: the better one; for the gate, both."),
    ] = None,
    reflection_model: Annotated[
        str | None, typer.Option(help="Let this model rewrite the notes and roles too.")
    ] = None,
    gate: Annotated[
        bool, typer.Option("--gate", help="Train the gate instead; no model calls.")
    ] = False,
    off_topic_share: Annotated[
        float | None,
        typer.Option(
            min=0,
            max=0.99,
            help="With --gate: the share of messages that are for no other agent. Default: 0.3.",
        ),
    ] = None,
    precision: Annotated[
        float | None,
        typer.Option(min=0.5, max=1, help="With --gate: the precision to aim at. Default: 0.97."),
    ] = None,
    concurrency: Concurrency = 8,
    max_calls: MaxCalls = None,
    max_cost: MaxCost = None,
    no_cache: NoCache = False,
    as_json: JsonOption = False,
    project: ProjectOption = None,
) -> None:
    """Look for better routing, and measure the gain on held-out cases."""
    from router.cli import evaluating
    from router.evals import tune as tuning
    from router.evals.gate_training import train_gate
    from router.routing.examples import embeddings_installed

    if gate and (reflection_model or limit or model):
        raise typer.BadParameter("the gate asks no model, and uses every case", param_hint="--gate")
    given = {"off_topic_share": off_topic_share, "precision": precision}
    aims = {name: value for name, value in given.items() if value is not None}
    if aims and not gate:
        raise typer.BadParameter("--off-topic-share and --precision go with --gate")
    if (gate or reflection_model) and (advice := missing_extra("this", "tune")):
        raise ConfigError(advice)
    if match == "embeddings" and not embeddings_installed():
        raise ConfigError("--match embeddings needs the extra `tune`")
    layout, caps = open_layout(project), evaluating.Caps(concurrency, max_calls, max_cost, no_cache)
    with evaluating.evaluator(layout, agent, caps) as evaluator:
        loaded = evaluator.load(cases)
        if gate:
            output.note(f"Training on {len(loaded):,} cases…")
            proposal = train_gate(loaded, evaluator.agent, match, **aims)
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
        output.say("\n".join([diff, "", *proposal.findings, spent, conclusion]))
    if apply and not applied:
        raise typer.Exit(1)


def cases(agent: Agent = None, since: SinceOption = None, project: ProjectOption = None) -> None:
    """Write an agent's real turns as a private case file, for you to correct."""
    from router import files
    from router.evals.cases import as_csv
    from router.evals.harvest import harvest
    from router.scaffold import keep_state_out_of_git

    layout, name = open_layout(project), open_store(project).current().enabled_profile(agent).name
    if not (rows := harvest(layout, name, parse_since(since) if since else None)):
        raise InputError(
            f"the event log has no turns of {name}" + (f" since {since}" if since else "")
        )
    keep_state_out_of_git(layout)
    path = layout.cases / f"{name}-{datetime.now(UTC):%Y%m%d-%H%M%S}.csv"
    files.replace(path, as_csv(rows))
    output.note(
        f"{len(rows)} turns, labelled with what happened. Correct `route` and `remember` in:"
    )
    output.say(str(path))
