"""Who exists and who may send to whom, at one moment."""

from collections import defaultdict
from collections.abc import Iterable
from graphlib import CycleError, TopologicalSorter

from router.agents.profile import Profile
from router.agents.topology import DEFAULT_TOPOLOGY, Topology
from router.errors import InputError, suggestion
from router.storage.layout import DEFAULT_AGENT


class Registry:
    """The agents, and the edges between them. `declared` are valid topologies over `profiles`."""

    def __init__(self, profiles: Iterable[Profile], declared: Iterable[Topology]) -> None:
        self.profiles = {profile.name: profile for profile in profiles}
        self.declared = list(declared)
        placed = {member for topology in self.declared for member in topology.members}
        rest = tuple(sorted(self.profiles.keys() - placed))
        self.topologies = [*self.declared, Topology(DEFAULT_TOPOLOGY, "network", rest)]
        self._memberships: defaultdict[str, list[Topology]] = defaultdict(list)
        for topology in self.topologies:
            for member in topology.members:
                self._memberships[member].append(topology)
        self._targets: dict[str, frozenset[str]] = {}

    def profile(self, name: str) -> Profile:
        if name not in self.profiles:
            hint = suggestion(name, self.profiles)
            raise InputError(f"there is no agent '{name}'{hint}; see `reyn agent list`")
        return self.profiles[name]

    def enabled_profile(self, name: str | None) -> Profile:
        """With no `name`: `default`, or else the first enabled agent."""
        if name is None:
            enabled = [name for name, profile in self.profiles.items() if profile.enabled]
            if not enabled:
                raise InputError("this project has no enabled agent; run `reyn agent new default`")
            name = DEFAULT_AGENT if DEFAULT_AGENT in enabled else min(enabled)
        if not (profile := self.profile(name)).enabled:
            raise InputError(f"agent '{name}' is disabled; set `enabled: true` in its profile")
        return profile

    def topologies_of(self, agent: str) -> list[Topology]:
        return self._memberships.get(agent, [])

    def permit(self, sender: str, receiver: str) -> bool:
        """The one rule for sending, asked both when a prompt is built and at each send."""
        return receiver in self._edges_from(sender) and self.profiles[receiver].enabled

    def reachable(self, sender: str) -> list[Profile]:
        names = sorted(self._edges_from(sender))
        return [self.profiles[name] for name in names if self.permit(sender, name)]

    def without(self, agent: str) -> "Registry":
        """The registry after the removal cascade."""
        self.profile(agent)
        others = (profile for profile in self.profiles.values() if profile.name != agent)
        return Registry(others, filter(None, (t.without(agent) for t in self.declared)))

    def without_topology(self, name: str) -> "Registry":
        return Registry(self.profiles.values(), (t for t in self.declared if t.name != name))

    def edges_not_in(self, other: "Registry") -> list[tuple[str, str]]:
        only_here = {a: self._edges_from(a) - other._edges_from(a) for a in self.profiles}
        return sorted((sender, to) for sender, receivers in only_here.items() for to in receivers)

    def tree_problems(self) -> list[str]:
        """Why the teams are not one hierarchy; empty if they are."""
        parents: dict[str, set[str]] = {}
        for team in self.declared:
            if team.leader:
                parents.setdefault(team.leader, set())
                for member in team.targets(team.leader):
                    parents.setdefault(member, set()).add(team.leader)
        if not parents:
            return ["there are no teams"]
        problems = [
            f"{agent} has more than one parent: {', '.join(sorted(leaders))}"
            for agent, leaders in sorted(parents.items())
            if len(leaders) > 1
        ]
        roots = sorted(agent for agent, leaders in parents.items() if not leaders)
        if len(roots) != 1:
            problems.append(f"expected one root, found {', '.join(roots) or 'none'}")
        try:
            TopologicalSorter({name: sorted(above) for name, above in parents.items()}).prepare()
        except CycleError as cycle:
            problems.append(f"there is a cycle: {' → '.join(cycle.args[1])}")
        return problems

    def _edges_from(self, sender: str) -> frozenset[str]:
        if sender not in self._targets:
            groups = (topology.targets(sender) for topology in self.topologies_of(sender))
            self._targets[sender] = frozenset().union(*groups)
        return self._targets[sender]
