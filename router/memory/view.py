"""What one agent remembers: the shared layer and its own."""

from collections.abc import Callable
from pathlib import Path

from router.layout import SHARED_MEMORY, agent_memory
from router.memory.entry import TYPES, Entry
from router.memory.layer import Layer
from router.messages import Fact, LayerName, MemoryIndex, Op, OpResult, estimate_tokens


class Memory:
    def __init__(self, root: Path, agent: str, layer_at: Callable[[Path], Layer]) -> None:
        self.agent = agent
        self.folders: dict[LayerName, str] = {"shared": SHARED_MEMORY, "agent": agent_memory(agent)}
        self.layers = {name: layer_at(root / folder) for name, folder in self.folders.items()}

    def remember(self, fact: Fact, run: Callable[[Op], OpResult]) -> list[OpResult]:
        """Lower `fact` to a write and a regenerate_index, and `run` them like any other op."""
        layer, folder = self.layers[fact.layer], self.folders[fact.layer]
        results: list[OpResult] = []
        try:
            with layer.locked():
                entry = layer.entry_for(fact)
                results.append(run(Op("write", f"{folder}/{entry.slug}.md", content=entry.text())))
                if results[0].ok:
                    results.append(run(Op("regenerate_index", folder)))
        except OSError as error:
            if all(result.ok for result in results):
                results.append(OpResult("write", folder, "error", str(error.strerror)))
        return results

    def merged(self, budget: int) -> MemoryIndex:
        """Both indexes in `budget` tokens. Who the user is, and their feedback, go in first."""
        entries = [(name, e) for name, layer in self.layers.items() for e in layer.entries()]
        kept: list[tuple[LayerName, Entry]] = []
        for name, entry in sorted(entries, key=lambda pair: TYPES.index(pair[1].type)):
            if (cost := estimate_tokens(entry.index_line())) <= budget:
                budget -= cost
                kept.append((name, entry))
        sections = []
        for layer, title in (("shared", "shared"), ("agent", f"agent: {self.agent}")):
            shown = sorted((e for name, e in kept if name == layer), key=lambda e: f"{e.slug}.md")
            lines = [entry.index_line() for entry in shown]
            if left_out := sum(name == layer for name, _ in entries) - len(shown):
                lines.append(f"({left_out} more not shown)")
            sections.append(f"# Memory Index ({title})\n\n" + "\n".join(lines or ["(empty)"]))
        content = "\n\n".join(sections) + "\n"
        return MemoryIndex("ok" if entries else "not_found", content, len(entries) - len(kept))
