"""The Toolbox protocol, and the values that pass through it."""

import re
from collections.abc import Iterable, Iterator, Mapping
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Any, Protocol

from msgspec import Struct

from router.search.text_index import TextIndex
from router.text import Json, one_line, printable_name, quote, shortened
from router.toolbox.parameters import Parameters
from router.toolbox.signature import signature

MAX_DESCRIPTION_TOKENS = 700


class Context(Struct, frozen=True):
    """Who a tool is called for. It comes from the runtime, and never from the model.

    `user` is None for the owner. It is unique only within its `channel`.
    """

    user: str | None
    agent: str
    conversation: str
    channel: str = ""
    values: Mapping[str, Any] = {}


class ToolSpec(Struct, frozen=True, omit_defaults=True, dict=True):
    """A tool as a model is told of it. `parameters` is a JSON schema.

    `hints` are what its MCP server claims of it, such as "read-only". They are only shown.
    """

    name: str
    description: str = ""
    parameters: Json = {}
    read_only: bool = False
    hints: tuple[str, ...] = ()

    @cached_property
    def takes(self) -> Parameters:
        return Parameters(self.parameters)

    @cached_property
    def usage(self) -> str:
        """Its name, parameters and description on one line, in which a server's text is quoted."""
        description = shortened(one_line(self.description), MAX_DESCRIPTION_TOKENS)
        line = f"{printable_name(self.name)} {signature(self.takes.plain)}"
        return f"{line}: {quote(description)}" if description else line


class ToolSet(Mapping[str, ToolSpec]):
    """Some tools, by name. A set is equal only to itself, so it is quick to use as a key."""

    def __init__(self, specs: Iterable[ToolSpec] = ()) -> None:
        self._specs = {spec.name: spec for spec in specs}
        self._subsets: dict[object, ToolSet] = {}

    def __getitem__(self, name: str) -> ToolSpec:
        return self._specs[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._specs)

    def __len__(self) -> int:
        return len(self._specs)

    def __eq__(self, other: object) -> bool:
        return self is other

    def __hash__(self) -> int:
        return id(self)

    def only(self, patterns: tuple[str, ...], *, read_only: bool = False) -> "ToolSet":
        """Those that match a pattern; with `read_only`, those of them that have no effects."""
        if (key := (patterns, read_only)) not in self._subsets:
            named = (spec for spec in self.values() if matches(spec.name, patterns))
            self._subsets[key] = ToolSet(spec for spec in named if spec.read_only or not read_only)
        return self._subsets[key]

    def search(self, query: str, limit: int) -> list[ToolSpec]:
        """Those whose names and descriptions match best."""
        specs = list(self._specs.values())
        return [specs[number] for number in self._index.ranked(_apart(query), limit)]

    @cached_property
    def _index(self) -> TextIndex:
        return TextIndex(enumerate((_apart(s.name), _apart(s.usage)) for s in self._specs.values()))


def _apart(text: str) -> str:
    """With the words of a name such as `getOrder` apart."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text)


NO_TOOLS = ToolSet()


class Toolbox(Protocol):
    """Anything that has tools and runs them."""

    async def tools(self, patterns: tuple[str, ...]) -> ToolSet:
        """The tools that a profile's list names. It is the same object until they change."""

    async def call(self, name: str, arguments: Json, context: Context) -> str:
        """Run a tool, with arguments that fit its schema. A failure is a ToolError."""

    async def aclose(self) -> None:
        """End any servers. A later call starts them again, in whatever loop it runs."""


def matches(name: str, patterns: Iterable[str]) -> bool:
    """Whether a tool is among these names, in which `*` stands for any text."""
    return any(fnmatchcase(name, pattern) for pattern in patterns)
