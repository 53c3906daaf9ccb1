"""Keys from the environment and `.env`, and their removal from text."""

import os
import re
from collections.abc import Iterable
from io import StringIO
from pathlib import Path

from router.storage import documents

_IN_ENV_FILE = re.compile(r"(KEY|TOKEN|SECRET|PASSWORD)(_\d+)?$", re.IGNORECASE)
_IN_ENVIRONMENT = re.compile(r"(_API_KEY|_ACCESS_KEY|_TOKEN|_SECRET)$")
# Shorter values are stand-ins such as "ollama", and ordinary words must survive.
MIN_SECRET_LENGTH = 8


class Secrets:
    """The values that must reach no prompt and no record. `named` adds variables to those."""

    def __init__(self, env_file: Path, named: Iterable[str] = ()) -> None:
        self.from_file: dict[str, str] = {}
        if text := documents.read_optional(env_file):
            from dotenv import dotenv_values

            self.from_file = {k: v for k, v in dotenv_values(stream=StringIO(text)).items() if v}
        named = set(named)
        found = []
        for source, pattern in ((self.from_file, _IN_ENV_FILE), (os.environ, _IN_ENVIRONMENT)):
            values = ((source[n].strip(), n) for n in source if n in named or pattern.search(n))
            found += [(value, name) for value, name in values if len(value) >= MIN_SECRET_LENGTH]
        self._longest_first = sorted(found, key=lambda pair: (-len(pair[0]), pair[1]))

    def get(self, name: str) -> str:
        """The environment wins over `.env`. Empty if neither has it."""
        return (os.environ.get(name) or self.from_file.get(name, "")).strip()

    def redact(self, text: str) -> str:
        for value, name in self._longest_first:
            text = text.replace(value, f"[secret:{name}]")
        return text

    def mentioned(self, text: str) -> str | None:
        """The name of a secret that `text` holds, as its value or as its redaction."""
        found = (n for value, n in self._longest_first if value in text or f"[secret:{n}]" in text)
        return next(found, None)
