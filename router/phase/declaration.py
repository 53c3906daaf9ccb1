"""phases/<name>.md: a phase's prompt, model, ops and permissions."""

from collections.abc import Iterable
from functools import cache
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from router import documents
from router.config import Count
from router.errors import ConfigError, suggestion
from router.layout import bundled
from router.messages import FILE_OPS, RECALL_OPS
from router.workspace.grants import Permissions

PHASES = ("classify", "act", "compact")
OPS = (*FILE_OPS, *RECALL_OPS)
_KINDS = {"file": FILE_OPS, "recall": RECALL_OPS}


class Phase(Struct, frozen=True):
    name: str
    prompt: str
    model: str | None = None
    allowed_ops: tuple[str, ...] = OPS
    max_act_turns: Count | None = None
    permissions: Permissions = Permissions()

    def with_only(self, ops: Iterable[str]) -> "Phase":
        kept = set(ops)
        return replace(self, allowed_ops=tuple(op for op in self.allowed_ops if op in kept))


def load_phase(root: Path, name: str) -> Phase:
    """The project's own file, or else the bundled one."""
    own = root / "phases" / f"{name}.md"
    return _read_phase(own, name) if own.exists() else _bundled_phase(name)


@cache
def _bundled_phase(name: str) -> Phase:
    return _read_phase(bundled("phases") / f"{name}.md", name)


def _read_phase(path: Path, name: str) -> Phase:
    data, _ = documents.parse_frontmatter(documents.read(path), path, prose=False)
    documents.report_unknown_keys(data, Phase, path, closed=("permissions.",))
    phase = documents.convert(data, Phase, path)
    if phase.name != name:
        raise ConfigError(f"{path}: name is '{phase.name}', but the file is '{path.name}'")
    for op in phase.allowed_ops:
        if op not in (*OPS, *_KINDS):
            raise ConfigError(f"{path}: allowed_ops: unknown op '{op}'{suggestion(op, OPS)}")
    ops = (op for name in phase.allowed_ops for op in _KINDS.get(name, (name,)))
    return replace(phase, allowed_ops=tuple(dict.fromkeys(ops)))
