"""Creating a project, and finding one."""

from pathlib import Path

from router.agents.store import RegistryStore
from router.errors import InputError
from router.models.probe import is_small_unawares
from router.secrets import Secrets
from router.settings import HOSTED_MODEL, Settings
from router.storage import documents, files
from router.storage.layout import DEFAULT_AGENT, SETTINGS_FILES, Layout, find_root
from router.text import Json

_SETTINGS_HINTS = f"""\
# With no `model`, chat runs a small embedded model. For a stronger one:
#   model: {HOSTED_MODEL}              # key in OPENAI_API_KEY, or in .env
#   model: ollama_chat/llama3.2:3b
# or, for llama.cpp, vLLM and the like:
#   model: qwen3
#   api_base: http://127.0.0.1:8080/v1
"""
_ROOT_IGNORES = (b".env", b"reyn.local.yaml")
_STATE_IGNORES = """\
# Everything here is private, except what defines the agents.
*
!.gitignore
!/topologies/
!/topologies/*.y*ml
!/agents/
!/agents/*/
!/agents/*/profile.yaml
!/agents/*/IDENTITY.md
!/agents/*/routing/
!/agents/*/routing/notes.md
!/agents/*/routing/examples.json
!/agents/*/routing/gate.json
"""


def create_project(root: Path, model: str | None = None, api_base: str | None = None) -> Layout:
    layout = Layout(root)
    settings = layout.root / SETTINGS_FILES[0]
    if settings.exists():
        raise InputError(f"{settings} already exists; edit it to change the settings")
    if api_base and not model:
        raise InputError("--api-base needs --model, the name that the endpoint knows it by")
    given = {"model": model, "api_base": api_base}
    chosen: Json = {key: value for key, value in given.items() if value}
    spec = documents.convert(chosen, Settings, "reyn init").choose_model(None)
    if is_small_unawares(spec, Secrets(layout.env)):
        chosen["models"] = {model: {"model": model, "small": True}}
    store = RegistryStore(layout)
    if not store.current().profiles:
        files.make_folder(layout.agents, private=False)
        store.add_agent(DEFAULT_AGENT)
    keep_state_out_of_git(layout)
    ignores = layout.root / ".gitignore"
    ignored = ignores.read_bytes().splitlines() if ignores.exists() else []
    if missing := [line for line in _ROOT_IGNORES if line not in ignored]:
        with open(ignores, "a+b") as file:
            files.append_lines(file.fileno(), b"\n".join(missing) + b"\n")
    text = documents.dump_yaml(chosen) if chosen else _SETTINGS_HINTS
    files.replace(settings, text, private=False)
    return layout


def keep_state_out_of_git(layout: Layout) -> None:
    if not (path := layout.state / ".gitignore").exists():
        files.replace(path, _STATE_IGNORES, private=False)


def existing_project(root: Path | None) -> Layout:
    """The project at `root`, or else the nearest one around the current folder."""
    found = root or find_root(Path.cwd())
    if found is None or not (found / SETTINGS_FILES[0]).is_file():
        where = f"in {root}" if root else "here or in any folder above"
        raise InputError(f"there is no {SETTINGS_FILES[0]} {where}; `reyn init` makes a project")
    return Layout(found)


def open_store(root: Path | None) -> RegistryStore:
    return RegistryStore(existing_project(root))
