"""`reyn daemon`."""

import asyncio

from router.cli import output
from router.cli.options import ModelName, ProjectDir
from router.daemon.supervisor import Supervisor
from router.project import Project
from router.toolbox.foreign import keep_async_tools_apart


def run(model: ModelName = None, project: ProjectDir = None) -> None:
    output.show_notices(once=False)
    keep_async_tools_apart()
    asyncio.run(Supervisor(lambda: Project.open(project, model=model)).run())
