"""How a turn's tools are put to a model, within a budget."""

from functools import lru_cache

from msgspec import Struct

from router.text import estimate_tokens, one_line, printable_name
from router.toolbox.base import ToolSet, ToolSpec

MAX_DESCRIBED = 100
MAX_NEAREST = 8


class DescribedTool(Struct, frozen=True):
    """A tool as templates see it. `usage` has its name, parameters and description."""

    name: str
    description: str
    usage: str

    @classmethod
    def of(cls, spec: ToolSpec) -> "DescribedTool":
        return cls(printable_name(spec.name), one_line(spec.description), spec.usage)


class Offer:
    """All the tools `described`, if they fit in so many tokens.

    Otherwise half of those go to their `names`, and half to the ones nearest to each message.
    """

    def __init__(self, tools: ToolSet, tokens: int) -> None:
        self.tools = tools
        self._tokens = tokens
        specs = list(tools.values())
        self.is_whole = len(specs) <= MAX_DESCRIBED and _fitting(specs, tokens) == specs
        self.described = tuple(map(DescribedTool.of, specs)) if self.is_whole else ()
        names, left = [], tokens // 2
        for name in () if self.is_whole else tools:
            if (left := left - estimate_tokens(f"{name}, ")) >= 0:
                names.append(printable_name(name))
        self.names = tuple(names)

    def nearest(self, text: str) -> tuple[DescribedTool, ...]:
        found = [] if self.is_whole else self.tools.search(text, MAX_NEAREST)
        return tuple(map(DescribedTool.of, _fitting(found, self._tokens // 2)))


def _fitting(specs: list[ToolSpec], tokens: int) -> list[ToolSpec]:
    kept = []
    for spec in specs:
        if (cost := estimate_tokens(spec.usage)) <= tokens:
            kept.append(spec)
            tokens -= cost
    return kept


offer_of = lru_cache(maxsize=256)(Offer)
