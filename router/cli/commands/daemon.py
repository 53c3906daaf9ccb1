"""`reyn daemon`."""

import asyncio

from router.cli import output
from router.cli.options import ModelName, ProjectDir, new_app
from router.daemon.supervisor import Supervisor
from router.project import Project

app = new_app()


@app.command()
def daemon(model: ModelName = None, project: ProjectDir = None) -> None:
    output.show_notices(once=False)
    asyncio.run(Supervisor(lambda: Project.open(project, model=model)).run())
