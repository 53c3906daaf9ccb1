"""A server's process group, which ends when we do."""

import asyncio
import os
import subprocess
from pathlib import Path

from mcp.client.stdio import get_default_environment

from router.toolbox.mcp.config import ServerConfig

GRACE_SECONDS = 1.0
# The watchdog's input ends when we close it or die, and so does the server's. The group then has
# its grace to leave by itself, and as long again after SIGTERM.
_WATCHDOG = """
read -r nothing
for signal in TERM KILL; do
    tries=0
    while [ $((tries += 1)) -le "$2" ]; do
        kill -s 0 -- "-$1" || exit
        sleep 0.05
    done
    kill -s $signal -- "-$1"
done
"""
_POLL_SECONDS = 0.005


class ServerProcess:
    """A running server and its watchdog, each in a session of its own that Ctrl-C cannot reach."""

    def __init__(self, config: ServerConfig, root: Path) -> None:
        command = config.command
        if os.sep in command and os.path.exists(root / command):
            command = str(root / command)
        self._server = subprocess.Popen(
            [command, *config.args],
            cwd=root / config.cwd,
            env=get_default_environment() | config.env,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
        )
        group, tries = str(self._server.pid), str(round(GRACE_SECONDS / 0.05))
        try:
            self._watchdog = subprocess.Popen(
                ["/bin/sh", "-c", _WATCHDOG, "reyn-watchdog", group, tries],
                env={"PATH": os.pathsep.join([os.defpath, *os.get_exec_path()])},
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )
        except OSError:
            with self._server:
                self._server.kill()
            raise
        self.stdin, self.stdout = self._server.stdin, self._server.stdout
        self.stderr = self._server.stderr

    def exit_status(self) -> int | None:
        """None while the server runs."""
        return self._server.poll()

    def release(self) -> None:
        """Have the watchdog end the group. This needs no event loop."""
        assert self._watchdog.stdin
        self._watchdog.stdin.close()

    async def end(self) -> None:
        self.release()
        # The server is polled first: until it is reaped, the watchdog takes it to be alive.
        while self._server.poll() is None and self._watchdog.poll() is None:
            await asyncio.sleep(_POLL_SECONDS)
        while self._watchdog.poll() is None:
            await asyncio.sleep(_POLL_SECONDS)
        if self._server.poll() is None:
            self._server.kill()
            await asyncio.sleep(10 * _POLL_SECONDS)
            self._server.poll()
