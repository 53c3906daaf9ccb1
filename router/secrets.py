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
_WORD = re.compile(r"(?!.*[^aeiouy -]{5})(?=.{,15}$)[A-Za-z][a-z]*([ -][a-z]+)*")

# What `export` put in the environment. It came from a `.env`, and must go when it leaves that.
_exported: dict[str, str] = {}


class Secrets:
    """The values that must reach no prompt and no record. `named` adds variables to those.

    A value that is an ordinary word, as in POSTGRES_PASSWORD=postgres, is hidden only where it
    stands as a password: after its variable's name, or before the `@` of a URL.
    """

    def __init__(self, env_file: Path, named: Iterable[str] = ()) -> None:
        self._env_file = env_file
        self._named = set(named)
        self._hidden: list[tuple[str, str, str]] = []
        self.reload()

    def reload(self) -> None:
        """Read `.env` again. A value that has left it is no longer given out, but stays hidden."""
        self.from_file: dict[str, str] = {}
        if text := documents.read_optional(self._env_file):
            from dotenv import dotenv_values

            self.from_file = {k: v for k, v in dotenv_values(stream=StringIO(text)).items() if v}
        for source, pattern in ((self.from_file, _IN_ENV_FILE), (os.environ, _IN_ENVIRONMENT)):
            for name in (name for name in source if name in self._named or pattern.search(name)):
                self.hide(name, source[name], even_a_word=name in self._named)

    def hide(self, name: str, value: str, *, even_a_word: bool = False) -> None:
        """Redact `value` from now on, as `[secret:name]`, wherever it came from."""
        value = value.strip()
        if len(value) < MIN_SECRET_LENGTH:
            return
        is_word = not even_a_word and _WORD.fullmatch(value)
        found = set(self._hidden)
        for before, after in _as_a_password(name) if is_word else [("", "")]:
            found.add((before + value + after, f"{before}[secret:{name}]{after}", name))
        self._hidden = sorted(found, key=lambda item: (-len(item[0]), item[2]))

    def get(self, name: str) -> str:
        """The environment wins over `.env`. Empty if neither has it."""
        inherited = os.environ.get(name) if os.environ.get(name) != _exported.get(name) else ""
        return (inherited or self.from_file.get(name, "")).strip()

    def export(self, names: Iterable[str]) -> None:
        """Put these variables of `.env` in the environment, for a library that looks only there."""
        for name in names:
            if os.environ.get(name) in (None, _exported.get(name)):
                os.environ[name] = _exported[name] = self.from_file[name]

    def update_exports(self) -> None:
        """Make what `export` put in the environment follow `.env`, as it was last read."""
        for name in [name for name in _exported if os.environ.get(name) == _exported[name]]:
            if name in self.from_file:
                self.export([name])
            else:
                del os.environ[name], _exported[name]

    def redact(self, text: str) -> str:
        for value, mark, _ in self._hidden:
            text = text.replace(value, mark)
        return text

    def settled(self, text: str) -> str:
        """A text that is still growing, redacted, and without an end that may start a secret."""
        text = self.redact(text)
        starts = (value[:size] for value, _, _ in self._hidden for size in range(1, len(value)))
        return text[: len(text) - max((len(s) for s in starts if text.endswith(s)), default=0)]

    def mentioned(self, text: str) -> str | None:
        """The name of a secret that `text` holds, as its value or as its redaction."""
        found = (n for value, _, n in self._hidden if value in text or f"[secret:{n}]" in text)
        return next(found, None)


def _as_a_password(name: str) -> list[tuple[str, str]]:
    """What stands before and after a value that is given as a password."""
    signs = ("=", " = ", ": ", '": ')
    return [(":", "@"), *((name + sign + quote, "") for sign in signs for quote in ("", '"', "'"))]
