"""Keys from the environment and `.env`, and their removal from text."""

import os
import re
from collections.abc import Iterable
from io import StringIO
from pathlib import Path

from router.storage import documents

_SECRET_IN_ENV_FILE = re.compile(r"(KEY|TOKEN|SECRET|PASSWORD)(_\d+)?$", re.IGNORECASE)
_SECRET_IN_ENVIRONMENT = re.compile(r"(_API_KEY|_ACCESS_KEY|_TOKEN|_SECRET)$")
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
        found = [
            (value, name)
            for source, pattern in (
                (self.from_file, _SECRET_IN_ENV_FILE),
                (os.environ, _SECRET_IN_ENVIRONMENT),
            )
            for name in source
            if name in named or pattern.search(name)
            if len(value := source[name].strip()) >= MIN_SECRET_LENGTH
        ]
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
