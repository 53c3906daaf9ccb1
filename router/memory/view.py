"""What one agent remembers: its layers, seen as one."""

import heapq
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, islice, repeat, zip_longest
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from router.memory.entry import Entry
from router.memory.layer import Layer
from router.search.documents import Passage
from router.search.text_index import best_of
from router.storage.layout import SHARED_MEMORY, agent_memory
from router.storage.threads import in_thread
from router.text import clip, estimate_tokens, one_line, printable_name

Placed = tuple[str, Entry]
"""An entry, after the name of its layer."""

MAX_MATCHES = 40


class ListedEntry(Struct, frozen=True):
    """An entry in a prompt. `rank` is its place among the message's matches, if any were sought."""

    path: str
    name: str
    description: str
    rank: int | None


class MemoryIndex(Struct, frozen=True):
    """The merged index that a prompt gets. `omitted` counts the entries that did not fit."""

    status: Literal["ok", "not_found"]
    content: str
    omitted: int
    entries: tuple[ListedEntry, ...]


def layer_folders(agent: str, borrowed_from: Iterable[str] = ()) -> dict[str, str]:
    """The folder of each layer that an agent has, from the project's root, by the layer's name."""
    borrowed = {f"agent: {other}": agent_memory(other) for other in borrowed_from}
    return {"shared": SHARED_MEMORY, "agent": agent_memory(agent), **borrowed}


class Memory(Struct, frozen=True):
    """The layers that one turn may read, by name. `folders` is how prompts and ops name them."""

    agent: str
    folders: dict[str, str]
    layers: Mapping[str, Layer]
    is_personal: bool = False

    @classmethod
    def of_person(cls, agent: str, layer: Layer) -> "Memory":
        """A person has one layer, whichever a model names."""
        folders = dict.fromkeys(layer_folders(agent), SHARED_MEMORY)
        return cls(agent, folders, {"shared": layer}, is_personal=True)

    def layer(self, name: str) -> Layer:
        return self.layers["shared" if self.is_personal else name]

    @property
    def is_empty(self) -> bool:
        return not any(layer.entries.all for layer in self.layers.values())

    async def recall(self, query: str, limit: int) -> list[Placed]:
        """The entries that best match `query`."""
        await self._update()
        return await in_thread(self._matches, query, limit)

    async def nearest(self, query: str, limit: int) -> list[Placed]:
        """All the entries, if there are no more than `limit`; or else the best for `query`."""
        await self._update()
        usual = list(islice(chain(self._standing(), self._of_group("other")), limit + 1))
        matches = await in_thread(self._matches, query, limit) if len(usual) > limit else []
        distinct = {(layer, entry.slug): (layer, entry) for layer, entry in [*matches, *usual]}
        return list(distinct.values())[:limit]

    def passage(self, layer: str, entry: Entry) -> Passage:
        saved = f"\n(saved {one_line(entry.extra['saved'])})" if "saved" in entry.extra else ""
        file = self.layers[layer].folder / f"{entry.slug}.md"
        return Passage(self.path(layer, entry), entry.name, entry.gist() + saved, str(file))

    async def merged(self, budget: int, message: str = "", today: str = "") -> MemoryIndex:
        """The layers' indexes, in `budget` tokens.

        If they do not fit, up to half goes to who the user is and their feedback. Then come the
        best matches for `message`, then whatever else fits.
        """
        await self._update()
        counts = {name: len(layer.entries.all) for name, layer in self.layers.items()}
        total = sum(counts.values())
        chosen, matches = _Selection(budget, today), list[Placed]()
        if total:
            chosen.add(chain(self._standing(), self._of_group("other")), budget)
        if len(chosen.entries) < total:
            matches = await in_thread(self._matches, message, MAX_MATCHES)
            chosen = _Selection(budget, today)
            chosen.add(self._standing(), budget // 2)
            chosen.add(chain(matches, self._standing(), self._of_group("other")), budget)
        ranks = {(name, entry.slug): rank for rank, (name, entry) in enumerate(matches, 1)}
        listed = tuple(
            ListedEntry(self.path(key[0], entry), entry.name, entry.description, ranks.get(key))
            for key, entry in chosen.entries.items()
        )
        content = "\n".join(f"{self._section(*pair, chosen)}\n" for pair in counts.items())
        return MemoryIndex("ok" if total else "not_found", content, total - len(listed), listed)

    async def _update(self) -> None:
        for layer in self.layers.values():
            await layer.update()

    def _section(self, layer: str, count: int, chosen: "_Selection") -> str:
        shown = (entry for (name, _), entry in chosen.entries.items() if name == layer)
        lines = [entry.index_line() for entry in sorted(shown, key=lambda e: f"{e.slug}.md")]
        if left_out := count - len(lines):
            lines.append(f"({left_out} more not shown)")
        titles = {
            "shared": "this user" if self.is_personal else "shared",
            "agent": f"agent: {self.agent}",
        }
        title = titles.get(layer, f"{layer}, read-only")
        return f"# Memory Index ({title})\n\n" + "\n".join(lines or ["(empty)"])

    def _standing(self) -> Iterator[Placed]:
        pairs = zip_longest(self._of_group("user"), self._of_group("feedback"))
        return filter(None, chain.from_iterable(pairs))

    def _of_group(self, group: str) -> Iterator[Placed]:
        """Shortest names first, since Name or Role is likelier to say who the user is."""
        layers = (zip(repeat(n), x.entries.by_name_length[group]) for n, x in self.layers.items())
        return heapq.merge(*layers, key=lambda pair: len(pair[1].name))

    def _matches(self, query: str, limit: int) -> list[Placed]:
        rankings = ([(n, e) for e in x.search(query, limit)] for n, x in self.layers.items())
        return best_of(query, rankings, lambda pair: pair[1].searchable())[:limit]

    def path(self, layer: str, entry: Entry) -> str:
        return f"{self.folders[layer]}/{printable_name(entry.slug)}.md"


class _Selection:
    """Entries whose index lines fit a budget. A very long description is cut, not left out.

    One that was saved before `today` says when, so that its "tomorrow" can be worked out.
    """

    def __init__(self, budget: int, today: str) -> None:
        self._today = today
        self.entries: dict[tuple[str, str], Entry] = {}
        self._longest = budget // 4
        self._spent = 0

    def add(self, candidates: Iterable[Placed], budget: int) -> None:
        for layer, entry in candidates:
            if (layer, entry.slug) in self.entries:
                continue
            if estimate_tokens(entry.name + entry.description) > self._longest:
                entry = replace(entry, name=_cut(entry.name, self._longest // 2))
                entry = replace(entry, description=_cut(entry.description, self._longest))
            if (day := one_line(entry.extra.get("saved", self._today))[:10]) != self._today:
                entry = replace(entry, description=f"{entry.description} (saved {day})")
            if self._spent + (cost := estimate_tokens(entry.index_line())) > budget:
                return
            self._spent += cost
            self.entries[layer, entry.slug] = entry


def _cut(text: str, tokens: int) -> str:
    """At a space where there is one, so that no part of a key escapes redaction."""
    if (short := clip(text, tokens)) == text:
        return text
    return f"{short.rpartition(' ')[0] or short}…"
