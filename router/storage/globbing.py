"""Finds the paths that match a pattern, with bounded work whatever the pattern and the links."""

import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path

from router.errors import LimitError
from router.storage.files import real_path

MAX_MATCHES = 20_000
MAX_EXAMINED = 200_000
MAX_PARTS = 64


def glob(root: Path, pattern: str, allowed: Callable[[Path], bool]) -> list[str]:
    """The sorted matches under `root`, of those whose real paths are `allowed`.

    It is one walk, which carries the parts of the pattern that each folder may go on with. A link
    is not followed to a folder that the walk is already inside, nor to one that is not allowed.
    """
    parts = [part for part in pattern.split("/") if part not in ("", ".")]
    if len(parts) > MAX_PARTS:
        raise LimitError(f"a pattern has at most {MAX_PARTS} parts")
    only_folders, found, examined = pattern.endswith("/"), list[str](), 0
    pending = [("", [str(root)], _skipping_stars(parts, [0]))]
    while pending:
        prefix, inside, positions = pending.pop()
        for entry in _entries(inside[-1]):
            if (examined := examined + 1) > MAX_EXAMINED or len(found) > MAX_MATCHES:
                most = f"{MAX_MATCHES:,} matches, or {MAX_EXAMINED:,} names to look through"
                raise LimitError(f"more than {most}; narrow it")
            after = _skipping_stars(parts, _matching(parts, positions, entry.name))
            real = str(real_path(entry)) if after and entry.is_symlink() else entry.path
            if after and allowed(Path(real)):
                is_folder = os.path.isdir(real)
                if len(parts) in after and (is_folder or not only_folders):
                    found.append(prefix + entry.name + "/" * only_folders)
                if is_folder and min(after) < len(parts) and real not in inside:
                    pending.append((f"{prefix}{entry.name}/", [*inside, real], after))
    return sorted(found)


def _entries(folder: str) -> Iterable[os.DirEntry[str]]:
    with suppress(OSError), os.scandir(folder) as entries:
        yield from entries


def _matching(parts: list[str], positions: set[int], name: str) -> Iterable[int]:
    """Where the pattern stands after `name`. A wildcard does not match a leading dot."""
    for position in positions - {len(parts)}:
        part = parts[position]
        if (name[0] != "." or part[0] == ".") and fnmatchcase(name, part):
            yield position + (part != "**")


def _skipping_stars(parts: list[str], positions: Iterable[int]) -> set[int]:
    """With the positions that are reached by letting `**` match nothing."""
    reached = set(positions)
    for position, part in enumerate(parts):
        if part == "**" and position in reached:
            reached.add(position + 1)
    return reached
