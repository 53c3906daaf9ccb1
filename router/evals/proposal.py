"""What a tuning run would write, and whether the evidence allows it."""

import difflib
from collections.abc import Mapping

from msgspec import Struct

from router.errors import first
from router.storage import files
from router.storage.layout import Layout, agent_routing
from router.text import Json

MAX_DIFF_LINES = 24


class Proposal(Struct, frozen=True):
    """Files to write, or if None to delete, with `findings` to read and `figures` for programs."""

    files: Mapping[str, str | None]
    gain_is_real: bool
    findings: list[str]
    figures: Json

    def diff(self, layout: Layout) -> str:
        shown = []
        for path, text in self.files.items():
            if text is None:
                shown += [f"--- {path} (deleted)"] if (layout.root / path).exists() else []
                continue
            old = files.read_text(layout.root / path) if (layout.root / path).exists() else ""
            if "/gate." in path:  # Tens of thousands of weights.
                shown.append(f"+++ {path} ({len(text.encode()):,} bytes)")
                continue
            lines = difflib.unified_diff(
                old.splitlines(), text.splitlines(), path, path, lineterm=""
            )
            shown += first(list(lines), MAX_DIFF_LINES)
        return "\n".join(shown)

    def apply(self, layout: Layout) -> None:
        for path, text in self.files.items():
            if text is None:
                (layout.root / path).unlink(missing_ok=True)
                continue
            files.replace(layout.root / path, text, private=".private." in path)


def removals(agent: str, *names: str) -> dict[str, str | None]:
    return dict.fromkeys(f"{agent_routing(agent)}/{name}" for name in names)
