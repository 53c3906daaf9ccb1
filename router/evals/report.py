"""One self-contained HTML page about a run, or about two."""

from collections.abc import Mapping
from pathlib import Path

import jinja2

from router.evals import scores
from router.evals.runner import Run
from router.storage import files
from router.text import Json

MAX_FAILURES_SHOWN = 200


def write_report(path: Path, title: str, runs: Mapping[str, Run], comparison: Json | None) -> None:
    """The page holds prompts, and so memory: only its owner may read it."""
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
    environment.filters |= {"percent": scores.percent, "verdict": scores.verdict}
    sections = [
        {
            "name": name,
            "summary": scores.summarise(run),
            "counts": scores.confusion_matrix(run),
            "failing": scores.failing(run),
        }
        for name, run in runs.items()
    ]
    template = environment.from_string(files.read_text(Path(__file__).with_name("report.html.j2")))
    variables = {"title": title, "runs": sections, "comparison": comparison}
    files.replace(path, template.render(variables, most=MAX_FAILURES_SHOWN))
