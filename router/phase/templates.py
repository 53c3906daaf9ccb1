"""Finds, compiles and renders templates in Jinja's sandbox."""

import traceback
from functools import cache, lru_cache
from pathlib import Path
from types import CodeType
from typing import Any

import jinja2
from jinja2.sandbox import ImmutableSandboxedEnvironment

from router.errors import ConfigError
from router.storage import documents
from router.storage.layout import bundled
from router.text import Json, as_data, quote, shortened

_FILE_PREFIX = "<prompt> "


def _environment(loader: jinja2.BaseLoader | None = None) -> jinja2.Environment:
    environment = ImmutableSandboxedEnvironment(
        loader=loader,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters |= {"quote": quote, "as_data": as_data, "shortened": shortened}
    return environment


@lru_cache(maxsize=256)
def _compiled(name: str, source: str) -> CodeType:
    """Compiling costs more than several turns, and a test run opens hundreds of projects."""
    return _environment().compile(source, name, _FILE_PREFIX + name)


class Templates(jinja2.BaseLoader):
    """The templates of several folders, of which the first wins and the last is the bundled one."""

    def __init__(self, *folders: Path) -> None:
        self._folders = folders
        self._environment = _environment(loader=self)
        self._checked: set[str] = set()

    def check(self, name: str) -> None:
        """Fail now, rather than in mid-turn, if the template is missing or does not parse."""
        if name not in self._checked and self._find(name).parent != self._folders[-1]:
            try:
                self._environment.get_template(name)
            except jinja2.TemplateSyntaxError as error:
                raise self._located(error, name) from None
        self._checked.add(name)

    def render(self, name: str, variables: Json) -> str:
        try:
            return self._environment.get_template(name).render(variables).strip()
        except ConfigError:
            raise
        except Exception as error:  # A template is a program, and can fail in any way.
            raise self._located(error, name) from None

    def load(self, environment: jinja2.Environment, name: str, globals: Any = None) -> Any:
        code = _compiled(name, documents.read(self._find(name)))
        # Jinja passes a ChainMap, which is slow to copy at each render.
        return environment.template_class.from_code(environment, code, dict(globals or {}))

    def _find(self, name: str) -> Path:
        if not name.startswith("/") and ".." not in name.split("/"):
            for folder in self._folders:
                if (path := folder / name).is_file():
                    return path
        raise ConfigError(f"there is no prompt '{name}' in the project's prompts/, nor bundled")

    def _located(self, error: Exception, name: str) -> ConfigError:
        """Jinja puts the template's name and line in the traceback."""
        line = ""
        for frame in traceback.extract_tb(error.__traceback__):
            if frame.filename.startswith(_FILE_PREFIX):
                name, line = frame.filename.removeprefix(_FILE_PREFIX), f", line {frame.lineno}"
        reason = error.message if isinstance(error, jinja2.TemplateError) else error
        # Not the whole path, which under a test is that of a copy.
        whose = "bundled " if self._find(name).is_relative_to(self._folders[-1]) else ""
        return ConfigError(f"{whose}prompts/{name}{line}: {reason}")


_shared = cache(Templates)


def templates_of(root: Path) -> Templates:
    """Projects with no prompts of their own share the loaded ones."""
    own, shipped = root / "prompts", bundled("prompts")
    return Templates(own, shipped) if own.is_dir() else _shared(shipped)
