"""Throwaway projects, and the cassettes that are recorded and replayed in them."""

import re
from pathlib import Path
from typing import Literal


def cassette_owner(path: Path) -> Literal["test", "chat"] | None:
    """What recorded this file, told from its start; None if it is no cassette.

    Here, with no further imports, since pytest asks it of every YAML file that it collects.
    """
    with path.open("rb") as file:
        start = file.read(1000)
    if not re.search(rb"^(\xef\xbb\xbf)?(reyn_cassette|recorded_with):", start, re.MULTILINE):
        return None
    return "test" if re.search(rb"^test:", start, re.MULTILINE) else "chat"
