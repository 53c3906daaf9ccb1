"""Keeps llama.cpp's reading of a prompt's fixed start on disk, for later processes."""

import os
from contextlib import suppress
from functools import cache
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path

from router.errors import ModelError
from router.models.embedded.engine import Client, Engine
from router.storage import files

MAX_BYTES = 2_000_000_000
# So many of the latest starts are taken to be in the server's own cache still.
_IN_MEMORY = 8


async def load_start(engine: Engine, client: Client, text: str) -> None:
    """Have the server hold `text` as read. If that fails, the call itself reads it."""
    with suppress(ModelError, OSError):
        identity = (_engine_version(), str(engine.weights), files.signature(engine.weights), text)
        name = sha256(repr(identity).encode()).hexdigest()[:32]
        is_held = name in engine.recent
        engine.recent = [*(other for other in engine.recent if other != name), name][-_IN_MEMORY:]
        try:
            if not is_held and not await _restore(client, engine.starts / name):
                await _read_and_save(client, text, engine.starts / name)
        except BaseException:
            engine.recent.remove(name)
            raise


@cache
def _engine_version() -> str:
    return version("xllamacpp")


async def _restore(client: Client, file: Path) -> bool:
    try:
        os.utime(file)
        # Restoring overwrites the last prompt. Any call first moves that to the server's cache.
        await client.post("/completion", prompt=".", n_predict=0)
        await client.post("/slots/0?action=restore", filename=file.name)
    except (FileNotFoundError, ModelError):
        return False
    return True


async def _read_and_save(client: Client, text: str, file: Path) -> None:
    """The start is read by itself, so that no word of a user's is in what is saved."""
    await client.post("/completion", prompt=text, n_predict=0)
    partial = file.with_suffix(f".{os.getpid()}")
    try:
        await client.post("/slots/0?action=save", filename=partial.name)
        partial.replace(file)
    finally:
        partial.unlink(missing_ok=True)
    _prune(file.parent)


def _prune(folder: Path) -> None:
    """Delete the least recently used files beyond MAX_BYTES."""
    total = 0
    for file in sorted(folder.iterdir(), key=os.path.getmtime, reverse=True):
        total += file.stat().st_size
        if total > MAX_BYTES:
            file.unlink()
