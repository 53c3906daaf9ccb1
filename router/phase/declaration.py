"""phases/<name>.md: a phase's prompt, model, ops and permissions."""

from functools import cache
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from router.access.grants import Permissions
from router.agents.profile import Profile
from router.errors import ConfigError, suggestion
from router.settings import Count, ModelSpec, Settings
from router.storage import documents
from router.storage.layout import bundled
from router.tools import registry

PHASES = ("classify", "act", "compact")
DEFAULT_MAX_ACT_TURNS = 5
_RESTRICTIONS = ("allowed_ops", "permissions", "max_act_turns", "forbidden_paths", "level")


class Phase(Struct, frozen=True):
    """One kind of model call in a turn, and what its decision may do."""

    name: str
    prompt: str
    model: str | None = None
    allowed_ops: tuple[str, ...] = tuple(registry.TOOLS)
    max_act_turns: Count | None = None
    permissions: Permissions = Permissions()


class Phases:
    """A project's phases, and the choice of a model for each. `forced_model` overrides them all."""

    def __init__(self, root: Path, settings: Settings, forced_model: str | None) -> None:
        self.by_name = {name: load_phase(root, name) for name in PHASES}
        self.classify, self.act, self.compact = self.by_name.values()
        limits = [p.max_act_turns for p in (self.classify, self.act) if p.max_act_turns is not None]
        self.max_act_turns = min(limits, default=DEFAULT_MAX_ACT_TURNS)
        self.allowances = {
            name: (
                phase.permissions,
                {op: registry.TOOLS[op].access_mode() for op in phase.allowed_ops},
            )
            for name, phase in self.by_name.items()
        }
        self._forced_model = forced_model
        self._choose_model = cache(settings.choose_model)

    def model(self, profile: Profile, phase: Phase) -> ModelSpec:
        if self._forced_model:
            return self._choose_model(self._forced_model, "--model")
        if phase.model:
            return self._choose_model(phase.model, f"phases/{phase.name}.md: model")
        if profile.model:
            return self._choose_model(profile.model, f"agents.{profile.name}.model")
        return self._choose_model(None, "model")


def load_phase(root: Path, name: str) -> Phase:
    """The project's own file, or else the bundled one."""
    own = root / "phases" / f"{name}.md"
    return _read_phase(own, name) if own.exists() else _bundled_phase(name)


@cache
def _bundled_phase(name: str) -> Phase:
    return _read_phase(bundled("phases") / f"{name}.md", name)


def _read_phase(path: Path, name: str) -> Phase:
    data, _ = documents.parse_frontmatter(documents.read(path), path, prose=False)
    documents.report_unknown_keys(data, Phase, path, ("permissions.",), _RESTRICTIONS)
    phase = documents.convert(data, Phase, path)
    if phase.name != name:
        raise ConfigError(f"{path}: name is '{phase.name}', but the file is '{path.name}'")
    for op in phase.allowed_ops:
        if not (op and registry.named(op)):
            hint = suggestion(op, registry.TOOLS)
            raise ConfigError(f"{path}: allowed_ops: unknown op '{op}'{hint}")
    ops = (op for listed in phase.allowed_ops for op in registry.named(listed))
    return replace(phase, allowed_ops=tuple(dict.fromkeys(ops)))
