"""`reyn init`."""

from pathlib import Path
from typing import Annotated

from router.cli import output
from router.cli.options import ModelName, ProjectDir, value
from router.scaffold import create_project

ApiBase = Annotated[str | None, value("URL", "An OpenAI-compatible endpoint.")]


def run(model: ModelName = None, api_base: ApiBase = None, project: ProjectDir = None) -> None:
    layout = create_project(project or Path.cwd(), model, api_base)
    output.say(f"Created a project in {layout.root}. Next: reyn chat")
