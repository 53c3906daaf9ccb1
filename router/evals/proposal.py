"""What a tuning run would write, and whether the evidence allows it."""

import difflib

from msgspec import Struct

from router.errors import first
from router.storage import files
from router.storage.layout import Layout, agent_routing
from router.text import Json

MAX_DIFF_LINES = 24
Changes = dict[str, str | None]


class Proposal(Struct, frozen=True):
    """The outcome of tuning: files to write (None deletes), findings to read, figures for JSON."""

    files: Changes
    gain_is_real: bool
    findings: list[str]
    figures: Json

    def diff(self, layout: Layout) -> str:
        shown = []
        for path, text in self.files.items():
            file = layout.root / path
            if text is None:
                shown += [f"--- {path} (deleted)"] if file.exists() else []
            elif "/gate." in path:  # Tens of thousands of weights.
                shown.append(f"+++ {path} ({len(text.encode()):,} bytes)")
            else:
                old = file.read_text("utf-8-sig").splitlines() if file.exists() else []
                lines = difflib.unified_diff(old, text.splitlines(), path, path, lineterm="")
                shown += first(list(lines), MAX_DIFF_LINES)
        return "\n".join(shown)

    def apply(self, layout: Layout) -> None:
        for path, text in self.files.items():
            if text is None:
                (layout.root / path).unlink(missing_ok=True)
            else:
                files.replace(layout.root / path, text, private=".private." in path)


def removals(agent: str, *names: str) -> Changes:
    return dict.fromkeys(f"{agent_routing(agent)}/{name}" for name in names)
