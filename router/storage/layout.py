"""Where everything lies in a project."""

import os
import re
from functools import cache
from hashlib import sha256
from pathlib import Path

SETTINGS_FILES = ("reyn.yaml", "reyn.local.yaml", ".reyn/config.yaml")
WORDING = ("prompts", "phases")
STATE = ".reyn"
SHARED_MEMORY = f"{STATE}/memory"
MEMORY_INDEX = "MEMORY.md"
PROFILE = "profile.yaml"
MAIN_CONVERSATION = "main"
DEFAULT_AGENT = "default"
CONTEXT = "REYN.md"
PEOPLE = f"{STATE}/people"
_IN_A_WORKSPACE = re.compile(
    rf"({STATE}/agents/[^/]+|{PEOPLE}/../../[^/]+)/workspace/(.+)", re.DOTALL
)


def agent_memory(agent: str) -> str:
    """An agent's layer, as prompts and ops name it."""
    return f"{STATE}/agents/{agent}/memory"


def agent_routing(agent: str) -> str:
    return f"{STATE}/agents/{agent}/routing"


def agent_docs(agent: str) -> str:
    return f"{STATE}/agents/{agent}/docs"


def person_folder(key: str) -> str:
    """Two levels of folders keep each listing short, however many people there are."""
    return f"{PEOPLE}/{key[:2]}/{key[2:4]}/{key}"


@cache
def bundled(name: str) -> Path:
    """The shipped `prompts` or `phases`: inside the package, or beside it in a checkout."""
    package = Path(__file__).parent.parent
    installed = package / "_bundled" / name
    return installed if installed.is_dir() else package.parent / name


def bundled_files() -> dict[str, Path]:
    """Each shipped prompt and phase, by the path that would replace it in a project."""
    found = ((name, path) for name in WORDING for path in sorted(bundled(name).rglob("[!.]*.*")))
    return {f"{name}/{path.relative_to(bundled(name))}": path for name, path in found}


def find_root(start: Path) -> Path | None:
    start = start.resolve()
    return next((p for p in (start, *start.parents) if (p / SETTINGS_FILES[0]).is_file()), None)


class Layout:
    """The paths of one project. If it is `confined`, no agent reaches a file outside its root."""

    def __init__(self, root: Path, *, confined: bool = False) -> None:
        self.confined = confined
        self.root = root.resolve()
        self.state = self.root / STATE
        self.agents = self.state / "agents"
        self.topologies = self.state / "topologies"
        self.events = self.state / "events"
        self.cases = self.state / "cases"
        self.spend = self.state / "spend"
        self.daemon = self.state / "daemon"
        self.cache = self.state / "cache"
        self.turns = self.state / "turns"
        self.locks = self.cache / "locks"
        self.archive = self.state / "archive"
        self.input_history = self.state / "input_history"
        self.context = self.root / CONTEXT
        self.people = self.root / PEOPLE
        self.eval_cache = self.cache / "eval.jsonl"
        self.approvals = self.state / "approvals"
        self.tools = self.root / "tools"
        self.mcp = self.root / ".mcp.json"
        self.env = self.root / ".env"

    def home(self, agent: str) -> Path:
        return self.agents / agent

    def person(self, key: str) -> Path:
        return self.root / person_folder(key)

    def identity(self, agent: str) -> Path:
        return self.agents.joinpath(agent, "IDENTITY.md")

    def workspace(self, agent: str) -> Path:
        return self.agents.joinpath(agent, "workspace")

    def versions(self, file: Path) -> Path:
        """Where the earlier texts of a workspace file lie: with its agent or person, if any."""
        if file.is_relative_to(people := os.path.realpath(self.people)):
            file = self.people / file.relative_to(people)
        owner, name = (
            self.state,
            str(file.relative_to(self.root) if file.is_relative_to(self.root) else file),
        )
        if own := _IN_A_WORKSPACE.fullmatch(name):
            owner, name = self.root / own[1], own[2]
        return owner / ".versions" / sha256(os.fsencode(name)).hexdigest()[:32]

    def history(self, agent: str, conversation: str, person: str = "") -> Path:
        """A person's conversations lie in their folder, as the others do in the project's."""
        agents = f"{person_folder(person) if person else STATE}/agents"
        if conversation == MAIN_CONVERSATION:
            return self.root / f"{agents}/{agent}/history.jsonl"
        return self.root / f"{agents}/{agent}/conversations/{file_stem(conversation)}.jsonl"


def file_stem(conversation: str) -> str:
    """Any id gets a name of its own, even where the file system ignores case."""
    if re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,63}", conversation):
        return conversation
    readable = re.sub(r"[^a-z0-9]+", "-", conversation.lower())[:32].strip("-")
    return f"{readable or 'id'}.{sha256(conversation.encode()).hexdigest()[:24]}"
