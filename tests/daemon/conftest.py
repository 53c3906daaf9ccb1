import queue
import subprocess
import sys
import threading
import time

import pytest

TOKENS = {name: f"{name}-token-0123456789" for name in ("me", "ana", "stranger")}


class Daemon:
    """`reyn daemon` as a process, with its log."""

    def __init__(self, root, program=("-m", "router")):
        command = [sys.executable, *program, "daemon"]
        self.process = subprocess.Popen(command, cwd=root, stderr=subprocess.PIPE, text=True)
        self.log = []
        self._lines = queue.Queue()
        threading.Thread(target=self._read, daemon=True).start()

    def _read(self):
        with self.process.stderr as lines:
            for line in lines:
                self.log.append(line)
                self._lines.put(line)
        self._lines.put(None)

    def wait_for(self, text):
        while text not in (line := self._lines.get(timeout=30) or pytest.fail("".join(self.log))):
            pass
        return line


@pytest.fixture
def start(live):
    live.write(".env", "".join(f"{name.upper()}={token}\n" for name, token in TOKENS.items()))
    daemons = []

    def started():
        daemons.append(Daemon(live.root))
        return daemons[-1]

    yield started
    for daemon in daemons:
        daemon.process.kill()
        daemon.process.wait()
        assert "Traceback" not in "".join(daemon.log)


def eventually(condition):
    deadline = time.monotonic() + 30
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)
    return found
