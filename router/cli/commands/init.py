"""`reyn init`."""

from pathlib import Path
from typing import Annotated

from router.cli import output
from router.cli.options import ModelName, ProjectDir, new_app, value
from router.scaffold import create_project

app = new_app()


@app.command()
def init(
    model: ModelName = None,
    api_base: Annotated[str | None, value("URL", "An OpenAI-compatible endpoint.")] = None,
    project: ProjectDir = None,
) -> None:
    layout = create_project(project or Path.cwd(), model, api_base)
    output.say(f"Created a project in {layout.root}. Next: reyn chat")
