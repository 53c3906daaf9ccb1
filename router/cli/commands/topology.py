"""`reyn topology`."""

from collections.abc import Iterator
from typing import Annotated, Literal

from msgspec.structs import asdict

from router.agents.registry import Registry
from router.agents.topology import Topology
from router.cli import output
from router.cli.options import AsJson, ProjectDir, Yes, confirm, new_group, value
from router.errors import ConfigError, first
from router.scaffold import open_store

MAX_EDGES_SHOWN = 30
Kind = Literal["network", "team", "pipeline"]

app = new_group()


@app.command("list")
def list_topologies(as_json: AsJson = False, project: ProjectDir = None) -> None:
    """List the topologies. `*` marks a leader."""
    registry, faults = open_store(project).inspect()
    # `_default` is unknown while any file is invalid.
    found = registry.declared if faults else registry.topologies
    rows = [(topology.name, topology.kind, _members(topology)) for topology in found]
    output.show(as_json, list(map(asdict, found)), output.table(("NAME", "KIND", "MEMBERS"), rows))
    if faults:
        raise ConfigError("\n".join(faults.values()))


@app.command()
def show(name: str, as_json: AsJson = False, project: ProjectDir = None) -> None:
    """Show a topology and its edges."""
    topology = open_store(project).topology(name)
    targets = {member: topology.targets(member) for member in topology.members}
    edges = [(sender, to) for sender, receivers in targets.items() for to in receivers]
    lines = [f"  {sender} → {', '.join(to)}" for sender, to in targets.items() if to]
    text = "\n".join([f"{topology.name} ({topology.kind}): {_members(topology)}", *lines])
    output.show(as_json, asdict(topology) | {"edges": edges}, text)


@app.command()
def new(
    name: str,
    kind: Annotated[Kind, value("VALUE", "How its members are connected.", case_sensitive=False)],
    members: Annotated[list[str], value("A,B", "Agents, in order for a pipeline.")],
    leader: Annotated[str | None, value("NAME", "A team's leader, one of its members.")] = None,
    project: ProjectDir = None,
) -> None:
    """Create a topology."""
    names = ",".join(members).replace(",", " ").split()
    topology = open_store(project).add_topology(name, kind, names, leader)
    output.say(f"Created {kind} {name}: {_members(topology)}")


@app.command("rm")
def remove(name: str, yes: Yes = False, project: ProjectDir = None) -> None:
    """Delete a topology. Members that are in no other one join `_default`."""
    store = open_store(project)
    before, faults = store.inspect()
    if not faults:
        show_changes(before, before.without_topology(store.declared(name).name))
    confirm(f"Delete {name}?", yes)
    store.remove_topology(name)
    output.say(f"Deleted topology {name}.")


@app.command()
def add_member(name: str, agent: str, project: ProjectDir = None) -> None:
    """Add an agent to a topology. In a pipeline, it goes last."""
    output.say(f"{name}: {_members(open_store(project).add_member(name, agent))}")


@app.command("rm-member")
def remove_member(name: str, agent: str, project: ProjectDir = None) -> None:
    """Take an agent, but not a leader, out of a topology."""
    output.say(f"{name}: {_members(open_store(project).remove_member(name, agent))}")


@app.command()
def validate_tree(as_json: AsJson = False, project: ProjectDir = None) -> None:
    """Check that the teams form a tree. It has one root, no cycle, and one parent each."""
    problems = open_store(project).current().tree_problems()
    verdict = "" if problems else "The teams form one tree."
    output.show(as_json, {"ok": not problems, "problems": problems}, verdict)
    if problems:
        raise ConfigError(f"the teams are not a tree: {'; '.join(problems)}")


@app.command()
def graph(as_json: AsJson = False, project: ProjectDir = None) -> None:
    """Print who may send to whom, as a Mermaid flowchart."""
    registry = open_store(project).current()
    edges = {name: [peer.name for peer in registry.reachable(name)] for name in registry.profiles}
    output.show(as_json, edges, "\n".join(_mermaid(registry)))


def show_changes(before: Registry, after: Registry) -> None:
    """Say what a removal would do to the edges, before it is confirmed."""
    if gone := {t.name for t in before.declared} - {t.name for t in after.declared}:
        output.say(f"Topologies to be deleted: {', '.join(sorted(gone))}")
    changes = {"lost": before.edges_not_in(after), "gained": after.edges_not_in(before)}
    for verb, edges in changes.items():
        shown = first([f"{sender} → {receiver}" for sender, receiver in edges], MAX_EDGES_SHOWN)
        output.say(f"Edges to be {verb}: {', '.join(shown) or 'none'}")


def _members(topology: Topology) -> str:
    names = [name + "*" * (name == topology.leader) for name in topology.members]
    return (" → " if topology.kind == "pipeline" else ", ").join(names) or "(none)"


def _mermaid(registry: Registry) -> Iterator[str]:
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
