"""What a command does before it runs a project's own tools."""

from router.cli import output
from router.toolbox.foreign import keep_async_tools_apart


def host_tools() -> None:
    """A tool that prints cannot spoil the command's output, and one that blocks still times out."""
    output.reserve_stdout()
    keep_async_tools_apart()
