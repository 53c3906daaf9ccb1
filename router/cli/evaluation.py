"""What `reyn eval` and `reyn tune` share: their options, progress, and report of spending."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

from rich.console import Console
from rich.markup import escape
from rich.progress import MofNCompleteColumn, Progress
from typer import Argument

from router.cli import output
from router.cli.hosting import host_tools
from router.cli.options import flag, value
from router.evals.meter import Meter
from router.evals.runner import Evaluator
from router.scaffold import existing_project, keep_state_out_of_git
from router.text import Json

Cases = Annotated[Path, Argument(help="CSV, JSONL or YAML, with `message` and `route` or `tool`.")]
Concurrency = Annotated[int, value("N", "Cases in flight at once.", min=1, max=1000)]
MaxCalls = Annotated[int | None, value("N", "Stop after this many live calls.", min=0)]
MaxCost = Annotated[float | None, value("X", "Stop after this many US dollars.", min=0)]
NoCache = Annotated[bool, flag("--no-cache", help="Neither use nor keep earlier answers.")]


@contextmanager
def evaluator(
    project: Path | None,
    agent: str | None,
    concurrency: int,
    max_calls: int | None,
    max_cost: float | None,
    no_cache: bool,
) -> Iterator[Evaluator]:
    host_tools()
    keep_state_out_of_git(layout := existing_project(project))
    meter = Meter(None if no_cache else layout.eval_cache, max_calls, max_cost)
    made = Evaluator(layout, agent, meter, concurrency)
    if not sys.stderr.isatty():
        yield made
        return
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("Starting", total=None)
        made.on_progress = lambda name, done, total: bar.update(
            task, description=escape(output.printable(name)), completed=done, total=total
        )
        yield made


def spent(meter: Meter) -> Json:
    calls = {"model_calls": meter.live_calls, "cached_calls": meter.cached_calls}
    return {**calls, "cost_usd": meter.cost}


def spending(figures: Json) -> str:
    cost = "unknown" if figures["cost_usd"] is None else f"${figures['cost_usd']:.4f}"
    calls = f"{figures['model_calls']:,} model calls and {figures['cached_calls']:,} from the cache"
    return f"{calls}; cost {cost}"
