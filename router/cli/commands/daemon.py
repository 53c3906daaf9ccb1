"""`reyn daemon`."""

import asyncio
import os
import threading

from router.cli import output
from router.cli.options import ModelName, ProjectDir
from router.daemon.supervisor import Supervisor
from router.project import Project
from router.toolbox.foreign import keep_async_tools_apart

EXIT_SECONDS = 2


def run(model: ModelName = None, project: ProjectDir = None) -> None:
    output.show_notices(once=False)
    keep_async_tools_apart()
    asyncio.run(Supervisor(lambda: Project.open(project, model=model)).run())
    # Python waits for the threads of every pool before it exits, and a tool may hang in one.
    last_resort = threading.Timer(EXIT_SECONDS, os._exit, [0])
    last_resort.daemon = True
    last_resort.start()
