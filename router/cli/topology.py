"""`reyn topology`."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click
from msgspec.structs import asdict

from router.cli import options, output
from router.cli.edges import show_changes
from router.cli.options import confirm, open_store
from router.errors import ConfigError

if TYPE_CHECKING:
    from router.agents.registry import Registry
    from router.agents.topology import Topology

group = click.Group("topology", help="Say which agents may send to which.")


@group.command("list")
@options.as_json
@options.project
def list_topologies(as_json: bool, project: Path | None) -> None:
    """List the topologies. `*` marks a leader."""
    registry, faults = open_store(project).inspect()
    # `_default` is unknown while any file is invalid.
    topologies = registry.declared if faults else registry.topologies
    if as_json:
        output.say_json([asdict(topology) for topology in topologies])
    else:
        rows = [(topology.name, topology.kind, _members(topology)) for topology in topologies]
        output.say(output.table(("NAME", "KIND", "MEMBERS"), rows))
    if faults:
        raise ConfigError("\n".join(faults.values()))


@group.command()
@click.argument("name")
@options.as_json
@options.project
def show(name: str, as_json: bool, project: Path | None) -> None:
    """Show a topology and its edges."""
    topology = open_store(project).topology(name)
    targets = {member: topology.targets(member) for member in topology.members}
    if as_json:
        edges = [(sender, to) for sender, receivers in targets.items() for to in receivers]
        output.say_json(asdict(topology) | {"edges": edges})
        return
    output.say(f"{topology.name} ({topology.kind}): {_members(topology)}")
    for sender, receivers in targets.items():
        if receivers:
            output.say(f"  {sender} → {', '.join(receivers)}")


@group.command()
@click.argument("name")
@click.option(
    "--kind",
    required=True,
    type=click.Choice(["network", "team", "pipeline"], case_sensitive=False),
    help="How its members are connected.",
)
@click.option(
    "--members",
    required=True,
    multiple=True,
    metavar="A,B",
    help="Agents, in order for a pipeline.",
)
@click.option("--leader", metavar="NAME", help="A team's leader, one of its members.")
@options.project
def new(
    name: str, kind: str, members: tuple[str, ...], leader: str | None, project: Path | None
) -> None:
    """Create a topology."""
    names = ",".join(members).replace(",", " ").split()
    topology = open_store(project).add_topology(name, kind, names, leader)
    output.say(f"Created {kind} {name}: {_members(topology)}")


@group.command("rm")
@click.argument("name")
@options.yes
@options.project
def remove(name: str, yes: bool, project: Path | None) -> None:
    """Delete a topology. Members that are in no other one join `_default`."""
    store = open_store(project)
    before, faults = store.inspect()
    if not faults:
        show_changes(before, before.without_topology(store.declared(name).name))
    confirm(f"Delete {name}?", yes)
    store.remove_topology(name)
    output.say(f"Deleted topology {name}.")


@group.command()
@click.argument("name")
@click.argument("agent")
@options.project
def add_member(name: str, agent: str, project: Path | None) -> None:
    """Add an agent to a topology. In a pipeline, it goes last."""
    store = open_store(project)
    store.add_member(name, agent)
    output.say(f"{name}: {_members(store.topology(name))}")


@group.command("rm-member")
@click.argument("name")
@click.argument("agent")
@options.project
def remove_member(name: str, agent: str, project: Path | None) -> None:
    """Take an agent, but not a leader, out of a topology."""
    store = open_store(project)
    store.remove_member(name, agent)
    output.say(f"{name}: {_members(store.topology(name))}")


@group.command()
@options.as_json
@options.project
def validate_tree(as_json: bool, project: Path | None) -> None:
    """Check that the teams form a tree. It has one root, no cycle, and one parent each."""
    problems = open_store(project).current().tree_problems()
    if as_json:
        output.say_json({"ok": not problems, "problems": problems})
    elif not problems:
        output.say("The teams form one tree.")
    if problems:
        raise ConfigError(f"the teams are not a tree: {'; '.join(problems)}")


@group.command()
@options.as_json
@options.project
def graph(as_json: bool, project: Path | None) -> None:
    """Print who may send to whom, as a Mermaid flowchart."""
    registry = open_store(project).current()
    if as_json:
        output.say_json({a: [p.name for p in registry.reachable(a)] for a in registry.profiles})
    else:
        output.say("\n".join(_mermaid(registry)))


def _members(topology: "Topology") -> str:
    names = [name + "*" * (name == topology.leader) for name in topology.members]
    return (" → " if topology.kind == "pipeline" else ", ").join(names) or "(none)"


def _mermaid(registry: "Registry") -> Iterator[str]:
    # Numbered, since names such as `end` and `default` are Mermaid's keywords.
    ids = {name: f"a{number}" for number, name in enumerate(registry.profiles)}
    yield "flowchart TD"
    for name, profile in registry.profiles.items():
        yield f'    {ids[name]}["{name}{"" if profile.enabled else " (disabled)"}"]'
    for topology in registry.topologies:
        arrow = "-->" if topology.kind == "pipeline" else "<-->"
        for sender in [topology.leader] if topology.leader else topology.members:
            for receiver in topology.targets(sender):
                if topology.kind != "network" or sender < receiver:
                    yield f'    {ids[sender]} {arrow}|"{topology.name}"| {ids[receiver]}'
