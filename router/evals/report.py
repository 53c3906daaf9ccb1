"""One self-contained HTML page about a run, or about two."""

from collections.abc import Mapping
from pathlib import Path

import jinja2

from router.evals.runner import Run
from router.evals.scores import confusion_matrix, failing, percent, summarise, verdict
from router.storage import files
from router.text import Json

MAX_FAILURES_SHOWN = 200


def write_report(path: Path, title: str, runs: Mapping[str, Run], comparison: Json | None) -> None:
    """The page holds prompts, and so memory: only its owner may read it."""
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
    filters = (confusion_matrix, failing, percent, summarise, verdict)
    environment.filters |= {function.__name__: function for function in filters}
    template = environment.from_string(files.read_text(Path(__file__).with_name("report.html.j2")))
    variables = {"title": title, "runs": runs, "names": list(runs), "comparison": comparison}
    files.replace(path, template.render(variables, most=MAX_FAILURES_SHOWN))
