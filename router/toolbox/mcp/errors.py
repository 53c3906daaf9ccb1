"""What a connection tells its server about a failure. This module does not need the SDK."""

from router.errors import ToolFaultError

STDERR_FOLLOWS = "; its stderr ends:\n"


class NotTakenError(ToolFaultError):
    """A call did not reach the server, so a new connection may send it."""
