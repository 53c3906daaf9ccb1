"""Agents that are defined in code, and the project files that stand for them."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, fields
from pathlib import Path
from typing import Any

from router.agents import check_name
from router.agents.profile import Profile
from router.agents.references import check_references
from router.agents.registry import Registry
from router.agents.topology import Topology
from router.errors import InputError
from router.settings import Settings
from router.storage import documents, files
from router.storage.layout import CONTEXT, PROFILE, SETTINGS_FILES, STATE, Layout
from router.text import Json
from router.toolbox.functions import FunctionTool, tool
from router.toolbox.modules import Functions

MARK = "# Written by Project.create, which replaces this file.\n"
_PATHS = ("docs", "public")
_LISTS = (*_PATHS, "tools", "auto_approve", "channels")


@dataclass(frozen=True)
class Agent:
    """An agent in code. Its fields are those of a profile, but a tool may be a function."""

    name: str
    role: str = ""
    _: KW_ONLY
    tools: Sequence[Callable[..., Any] | str] = ()
    auto_approve: Sequence[Callable[..., Any] | str] = ()
    model: str | None = None
    docs: Sequence[str | Path] = ()
    public: Sequence[str | Path] = ()
    risk_profile: str | None = None
    channels: Sequence[str] = ()
    workspace: Json | None = None
    sees_conversation: bool = True
    keeps_conversation: bool = False

    def __post_init__(self) -> None:
        check_name(str(self.name))
        for key in _LISTS:
            if not isinstance(getattr(self, key), list | tuple):
                raise InputError(f"Agent('{self.name}'): `{key}` is a list")

    def profile(self) -> Json:
        """What its profile.yaml holds."""
        given = (field for field in fields(self) if getattr(self, field.name) != field.default)
        data = {field.name: getattr(self, field.name) for field in given}
        return data | {key: list(map(_named, data[key])) for key in _LISTS if key in data}


def functions_of(agents: Iterable[Agent]) -> Functions:
    """Their tools that are functions. One without `@tool` counts as having effects."""
    found: Functions = {}
    for function in (item for agent in agents for item in agent.tools if callable(item)):
        made = function if isinstance(function, FunctionTool) else tool(function)
        if found.setdefault(made.name, made).function != made.function:
            raise InputError(f"two different tools are named '{made.name}'")
        made.spec  # noqa: B018  A function that cannot be a tool fails now.
    return found


def write_project(
    layout: Layout, agents: Sequence[Agent], topologies: Sequence[Json], settings: Json
) -> None:
    """Make the folder's definitions these, once they have passed every check. Its data stays."""
    if not (agents and all(isinstance(agent, Agent) for agent in agents)):
        raise InputError('`agents` is a list of at least one Agent, as in [Agent("default")]')
    profiles = [with_documents_located(agent.profile(), layout.root) for agent in agents]
    _check(profiles, topologies, settings := with_documents_located(settings, layout.root))
    wanted = {f"{STATE}/agents/{profile['name']}/{PROFILE}": profile for profile in profiles}
    wanted |= {f"{STATE}/topologies/{topology['name']}.yaml": topology for topology in topologies}
    # Last, since it is what makes the folder a project.
    texts = {
        layout.root / path: data for path, data in {**wanted, SETTINGS_FILES[0]: settings}.items()
    }
    earlier = [*layout.topologies.glob("*.y*ml"), *layout.agents.glob(f"*/{PROFILE}")]
    for file in (*earlier, layout.root / SETTINGS_FILES[0]):
        if file.exists() and not documents.read(file).startswith(MARK):
            raise InputError(f"{file} was not written by Project.create; use Project.open")
    for file in (file for file in earlier if file not in texts):
        file.unlink(missing_ok=True)
    for file, data in texts.items():
        text = MARK + documents.dump_yaml(data)
        if not file.exists() or documents.read(file) != text:
            files.replace(file, text, private=False)


def _check(profiles: list[Json], topologies: Sequence[Json], settings: Json) -> None:
    parsed = [_parsed(profile, Profile, f"Agent('{profile['name']}')") for profile in profiles]
    groups = [_parsed(topology, Topology, "topologies") for topology in topologies]
    for names in ([profile.name for profile in parsed], [group.name for group in groups]):
        if twice := [name for name in names if names.count(name) > 1]:
            raise InputError(f"the name '{twice[0]}' is given twice")
    for group in groups:
        group.check([profile.name for profile in parsed])
    check_references(Registry(parsed, groups), _parsed(settings, Settings, "Project.create"))


def _parsed(data: Json, shape: Any, source: str) -> Any:
    documents.report_unknown_keys(data, shape, source, closed=("",))
    return documents.convert(data, shape, source)


def with_documents_located(data: Mapping[str, Any], root: Path) -> Json:
    """Documents, but not REYN.md, are sought in the current folder if the project lacks them."""

    def located(path: str | Path) -> str:
        is_here = path != CONTEXT and not (root / path).exists() and Path(path).exists()
        return str(Path(path).absolute() if is_here else path)

    lists = (key for key in _PATHS if isinstance(data.get(key), list | tuple))
    return {**data, **{key: list(map(located, data[key])) for key in lists}}


def _named(item: object) -> str:
    if isinstance(item, FunctionTool):
        return item.name
    return str(getattr(item, "__name__", item) if callable(item) else item)
