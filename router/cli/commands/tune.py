"""`reyn tune`."""

import sys
from typing import Annotated

import typer

from router.cli import evaluation, output
from router.cli.options import AsJson, ModelName, ProjectDir, RoutingAgent, flag, value
from router.errors import ConfigError, missing_extra
from router.evals import tune as tuning
from router.evals.gate_training import train_gate
from router.routing.examples import Match, embeddings_problem

_LIMIT = value("N", "Score at most this many cases of each split.", min=1)
_MATCH = value("VALUE", "How messages are compared. Without it, both are tried.")
_REFLECTION = value("NAME", "Let this model rewrite the notes and roles too.")
_OFF_TOPIC = "With --gate: the share of messages that are for no other agent.  [default: 0.3]"
_PRECISION = "With --gate: the precision to aim at.  [default: 0.97]"


def run(
    cases: evaluation.Cases,
    agent: RoutingAgent = None,
    apply: Annotated[bool, flag("--apply", help="Write the files if the gain is real.")] = False,
    model: ModelName = None,
    limit: Annotated[int | None, _LIMIT] = None,
    match: Annotated[Match | None, _MATCH] = None,
    reflection_model: Annotated[str | None, _REFLECTION] = None,
    gate: Annotated[bool, flag("--gate", help="Train the gate instead; no model calls.")] = False,
    off_topic_share: Annotated[float | None, value("X", _OFF_TOPIC, min=0, max=0.99)] = None,
    precision: Annotated[float | None, value("X", _PRECISION, min=0.5, max=1)] = None,
    concurrency: evaluation.Concurrency = 8,
    max_calls: evaluation.MaxCalls = None,
    max_cost: evaluation.MaxCost = None,
    no_cache: evaluation.NoCache = False,
    as_json: AsJson = False,
    project: ProjectDir = None,
) -> None:
    if gate and (reflection_model or limit or model):
        raise typer.BadParameter("--gate takes no --model, --reflection-model or --limit")
    if not gate and (off_topic_share is not None or precision):
        raise typer.BadParameter("--off-topic-share and --precision go with --gate")
    if (gate or reflection_model) and (advice := missing_extra("this", "tune")):
        raise ConfigError(advice)
    if match == "embeddings" and (problem := embeddings_problem()):
        raise ConfigError(problem)
    with evaluation.evaluator(project, agent, concurrency, max_calls, max_cost, no_cache) as made:
        loaded = made.load(cases)
        if gate:
            output.note(f"Training on {len(loaded):,} cases…")
            share = 0.3 if off_topic_share is None else off_topic_share
            proposal = train_gate(loaded, made.agent, match, share, precision or 0.97)
        else:
            proposal = tuning.tune(made, loaded, model, limit, match, reflection_model)
    is_real, diff = proposal.gain_is_real, proposal.diff(made.origin)
    spent = evaluation.spent(made.meter)
    if applied := apply and is_real:
        proposal.apply(made.origin)
    files = [path for path, text in proposal.files.items() if text]
    outcome = {"gain_is_real": is_real, "applied": applied, "files": files, "diff": diff}
    conclusion = "Applied." if applied else "The gain is real: --apply writes these files."
    if not is_real:
        conclusion = "No gain was shown, so nothing is written."
    text = "\n".join([diff, "", *proposal.findings, evaluation.spending(spent), conclusion])
    output.show(as_json, proposal.figures | outcome | spent, text.lstrip("\n"))
    if apply and not applied:
        sys.exit(1)
