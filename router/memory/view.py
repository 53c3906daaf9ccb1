"""What one agent remembers: the shared layer and its own."""

import heapq
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, repeat, zip_longest

from msgspec.structs import replace

from router.layout import SHARED_MEMORY, agent_memory
from router.memory.entry import Entry, slug_for
from router.memory.layer import Layer
from router.messages import (
    Fact,
    Hit,
    ListedEntry,
    MemoryIndex,
    Op,
    OpResult,
    clip,
    estimate_tokens,
)
from router.search import best_of

Placed = tuple[str, Entry]

MAX_MATCHES = 40


class Memory:
    """The layers are `shared`, `agent`, and `agent: NAME` for each of `others`."""

    def __init__(self, agent: str, layer_at: Callable[[str], Layer], others: Iterable[str]) -> None:
        self.agent = agent
        self.folders = {"shared": SHARED_MEMORY, "agent": agent_memory(agent)}
        self.folders |= {f"agent: {other}": agent_memory(other) for other in others}
        self.layers = {name: layer_at(folder) for name, folder in self.folders.items()}

    def remember(
        self, fact: Fact, run: Callable[[Op], OpResult], *, refused: bool
    ) -> list[OpResult]:
        """Lower `fact` to a write and a regenerate_index, and `run` them like any other op.

        If the write is bound to be refused, the layer is not searched: its path would tell of it.
        """
        layer, folder = self.layers[fact.layer], self.folders[fact.layer]
        if refused:
            return [run(Op("write", f"{folder}/{slug_for(fact.type, fact.name)}.md", content=""))]
        results: list[OpResult] = []
        try:
            with layer.locked():
                name, text = layer.file_for(fact)
                results.append(run(Op("write", f"{folder}/{name}", content=text)))
                if results[0].ok:
                    results.append(run(Op("regenerate_index", folder)))
        except OSError as error:
            if all(result.ok for result in results):
                results.append(OpResult("write", folder, "error", str(error.strerror)))
        return results

    def recall(self, query: str, limit: int) -> list[Placed]:
        """The entries of all its layers that best match `query`."""
        for layer in self.layers.values():
            layer.entries()
        return self._matches(query, limit)

    def hits(self, query: str, limit: int) -> list[Hit]:
        """What the `recall` op returns."""
        return [
            Hit(
                self._path(name, e),
                e.name,
                e.gist(),
                str(self.layers[name].folder / f"{e.slug}.md"),
            )
            for name, e in self.recall(query, limit)
        ]

    def merged(self, budget: int, message: str = "") -> MemoryIndex:
        """The layers' indexes, in `budget` tokens.

        If they do not fit, up to half goes to who the user is and their feedback. Then come the
        best matches for `message`, then whatever else fits.
        """
        counts = {name: len(layer.entries()) for name, layer in self.layers.items()}
        total = sum(counts.values())
        chosen, matches = _Selection(budget), list[Placed]()
        if total:
            chosen.add(chain(self._standing(), self._others()), budget)
        if len(chosen.entries) < total:
            chosen, matches = _Selection(budget), self._matches(message, MAX_MATCHES)
            chosen.add(self._standing(), budget // 2)
            chosen.add(chain(matches, self._standing(), self._others()), budget)
        ranks = {(name, entry.slug): rank for rank, (name, entry) in enumerate(matches, 1)}
        listed = tuple(
            ListedEntry(self._path(key[0], entry), entry.name, entry.description, ranks.get(key))
            for key, entry in chosen.entries.items()
        )
        content = "\n\n".join(self._section(*pair, chosen) for pair in counts.items()) + "\n"
        return MemoryIndex("ok" if total else "not_found", content, total - len(listed), listed)

    def _section(self, layer: str, count: int, chosen: "_Selection") -> str:
        shown = (entry for (name, _), entry in chosen.entries.items() if name == layer)
        lines = [entry.index_line() for entry in sorted(shown, key=lambda e: f"{e.slug}.md")]
        if left_out := count - len(lines):
            lines.append(f"({left_out} more not shown)")
        title = {"shared": "shared", "agent": f"agent: {self.agent}"}.get(
            layer, f"{layer}, read-only"
        )
        return f"# Memory Index ({title})\n\n" + "\n".join(lines or ["(empty)"])

    def _standing(self) -> Iterator[Placed]:
        pairs = zip_longest(self._of_types("user"), self._of_types("feedback"))
        return filter(None, chain.from_iterable(pairs))

    def _others(self) -> Iterator[Placed]:
        return self._of_types("project", "reference")

    def _of_types(self, *types: str) -> Iterator[Placed]:
        """A short name, such as Name or Role, is likelier to say who the user is."""
        layers = (zip(repeat(n), layer.by_name_length(types)) for n, layer in self.layers.items())
        return heapq.merge(*layers, key=lambda pair: len(pair[1].name))

    def _matches(self, query: str, limit: int) -> list[Placed]:
        rankings = (
            [(n, e) for e in layer.search(query, limit)] for n, layer in self.layers.items()
        )
        return best_of(query, rankings, lambda pair: pair[1].searchable())[:limit]

    def _path(self, layer: str, entry: Entry) -> str:
        return f"{self.folders[layer]}/{entry.slug}.md"


class _Selection:
    """Entries whose index lines fit a budget. A very long description is cut, not left out."""

    def __init__(self, budget: int) -> None:
        self.entries: dict[tuple[str, str], Entry] = {}
        self._longest = budget // 4
        self._spent = 0

    def add(self, candidates: Iterable[Placed], budget: int) -> None:
        for layer, entry in candidates:
            if (layer, entry.slug) in self.entries:
                continue
            if estimate_tokens(entry.name + entry.description) > self._longest:
                entry = replace(
                    entry,
                    name=_cut(entry.name, self._longest // 2),
                    description=_cut(entry.description, self._longest),
                )
            if self._spent + (cost := estimate_tokens(entry.index_line())) > budget:
                return
            self._spent += cost
            self.entries[layer, entry.slug] = entry


def _cut(text: str, tokens: int) -> str:
    """At a space where there is one, so that no part of a key escapes redaction."""
    if (short := clip(text, tokens)) == text:
        return text
    return f"{short.rpartition(' ')[0] or short}…"
