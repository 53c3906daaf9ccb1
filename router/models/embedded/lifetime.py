"""Ties a child process to its parent."""

import os
import shutil
import threading
from pathlib import Path


def end_with_parent(scratch: Path) -> threading.Thread:
    """Delete `scratch` and exit when stdin closes, which it does however the parent ends."""

    def watch() -> None:
        os.read(0, 1)
        shutil.rmtree(scratch, ignore_errors=True)
        os._exit(1)

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    return watcher
