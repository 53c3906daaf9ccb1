"""`reyn agent`."""

from typing import Annotated

from msgspec.structs import asdict

from router.cli import output
from router.cli.edges import show_changes
from router.cli.options import AsJson, ModelName, ProjectDir, Yes, confirm, new_group, value
from router.cli.rights import rights
from router.errors import InputError
from router.project import Project
from router.scaffold import existing_project, open_store
from router.settings import load_settings

Role = Annotated[str, value("VALUE", "What it does. Peers route by the first line.")]

app = new_group()


@app.command("list")
def list_agents(as_json: AsJson = False, project: ProjectDir = None) -> None:
    """List the agents."""
    profiles = open_store(project).current().profiles.values()
    rows = [
        (p.name + ("" if p.enabled else " (disabled)"), p.model or "-", output.excerpt(p.summary))
        for p in profiles
    ]
    output.show(as_json, list(map(asdict, profiles)), output.table(("NAME", "MODEL", "ROLE"), rows))


@app.command()
def new(name: str, role: Role = "", model: ModelName = None, project: ProjectDir = None) -> None:
    """Create an agent."""
    if model:
        load_settings(existing_project(project)).choose_model(model, "--model")
    open_store(project).add_agent(name, role, model)
    output.say(f"Created agent {name}.")


@app.command()
def show(name: str, as_json: AsJson = False, project: ProjectDir = None) -> None:
    """Show an agent. Lists what it can read, write and reach, and why."""
    opened = Project(existing_project(project))
    registry = opened.registry.current()
    profile, granted = registry.profile(name), rights(opened, name)
    sends_to = [peer.name for peer in registry.reachable(name)]
    model = opened.settings.choose_model(profile.model).name
    head = f"{name}{'' if profile.enabled else ' (disabled)'}, on {model}\n{profile.role}".strip()
    rows = [(kind, item["what"], item["why"]) for kind, items in granted.items() for item in items]
    table = output.table(("RIGHT", "WHAT", "WHY"), rows)
    output.show(as_json, asdict(profile) | {"sends_to": sends_to} | granted, f"{head}\n\n{table}")


@app.command("rm")
def remove(name: str, yes: Yes = False, project: ProjectDir = None) -> None:
    """Remove an agent. It leaves every topology, and its data is archived."""
    store, groups = open_store(project), load_settings(existing_project(project)).peer_groups
    before = store.current()
    if named := [f"peer_groups.{key}.agents" for key in groups if name in groups[key].agents]:
        raise InputError(f"first take {name} out of {', '.join(named)} in the settings")
    show_changes(before, before.without(name))
    confirm(f"Remove {name}?", yes)
    output.say(f"Removed agent {name}. Its data is in {store.remove_agent(name)}")
