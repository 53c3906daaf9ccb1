"""`reyn agent`."""

from pathlib import Path

import click
from msgspec.structs import asdict

from router.cli import options, output
from router.cli.edges import show_changes
from router.cli.options import confirm, open_layout, open_store
from router.errors import InputError

group = click.Group("agent", help="List, create and remove agents.")


@group.command("list")
@options.as_json
@options.project
def list_agents(as_json: bool, project: Path | None) -> None:
    """List the agents."""
    profiles = open_store(project).current().profiles.values()
    if as_json:
        output.say_json([asdict(profile) for profile in profiles])
        return
    rows = [
        (p.name + ("" if p.enabled else " (disabled)"), p.model or "-", output.excerpt(p.summary))
        for p in profiles
    ]
    output.say(output.table(("NAME", "MODEL", "ROLE"), rows))


@group.command()
@click.argument("name")
@click.option(
    "--role", default="", show_default=False, help="What it does. Peers route by the first line."
)
@options.model
@options.project
def new(name: str, role: str, model: str | None, project: Path | None) -> None:
    """Create an agent."""
    from router.config import load_settings

    if model:
        load_settings(open_layout(project)).choose_model(model, "--model")
    open_store(project).add_agent(name, role, model)
    output.say(f"Created agent {name}.")


@group.command()
@click.argument("name")
@options.as_json
@options.project
def show(name: str, as_json: bool, project: Path | None) -> None:
    """Show an agent. Lists what it can read, write and reach, and why."""
    from router.cli.rights import rights
    from router.project import Project

    opened = Project(open_layout(project))
    registry = opened.registry()
    profile, granted = registry.profile(name), rights(opened, name)
    if as_json:
        sends_to = [peer.name for peer in registry.reachable(name)]
        output.say_json(asdict(profile) | {"sends_to": sends_to} | granted)
        return
    model = opened.settings.choose_model(profile.model).name
    output.say(
        f"{name}{'' if profile.enabled else ' (disabled)'}, on {model}\n{profile.role}".strip()
    )
    rows = [(kind, item["what"], item["why"]) for kind, items in granted.items() for item in items]
    output.say("\n" + output.table(("RIGHT", "WHAT", "WHY"), rows))


@group.command("rm")
@click.argument("name")
@options.yes
@options.project
def remove(name: str, yes: bool, project: Path | None) -> None:
    """Remove an agent. It leaves every topology, and its data is archived."""
    from router.config import load_settings

    store = open_store(project)
    before = store.current()
    groups = load_settings(open_layout(project)).peer_groups
    if named := [
        f"peer_groups.{key}.agents" for key, group in groups.items() if name in group.agents
    ]:
        raise InputError(f"first take {name} out of {', '.join(named)} in the settings")
    show_changes(before, before.without(name))
    confirm(f"Remove {name}?", yes)
    output.say(f"Removed agent {name}. Its data is in {store.remove_agent(name)}")
