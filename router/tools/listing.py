"""The short listing of a workspace that a prompt gets."""

import os
from contextlib import suppress
from functools import lru_cache
from itertools import islice

from router.access.grants import Grants
from router.text import printable_name

MAX_LISTED = 30
_MAX_LOOKED_AT = 1000
_MAX_NAME_LENGTH = 100


def listing(grants: Grants) -> tuple[str, ...]:
    """The first names at its top, a folder's with a slash. "…" stands for the rest."""
    with suppress(OSError), os.scandir(grants.workspace) as entries:
        found = islice(entries, _MAX_LOOKED_AT)
        return _readable(grants, frozenset(entry.name + "/" * entry.is_dir() for entry in found))
    return ()


@lru_cache(maxsize=64)
def _readable(grants: Grants, names: frozenset[str]) -> tuple[str, ...]:
    plain = (name for name in sorted(names) if name[0] != "." and len(name) <= _MAX_NAME_LENGTH)
    allowed = (name for name in plain if not grants.refusal("read", grants.resolve(name)))
    shown = [printable_name(name) for name in islice(allowed, MAX_LISTED + 1)]
    return (*shown[:MAX_LISTED], "…") if len(shown) > MAX_LISTED else tuple(shown)
