"""A topology: its file, its rules, and the edges that it allows."""

from collections import Counter
from collections.abc import Collection
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from router.agents import check_name
from router.errors import ConfigError, InputError, suggestion
from router.storage import documents

KINDS = ("network", "team", "pipeline")
DEFAULT_TOPOLOGY = "_default"


class Topology(Struct, frozen=True, omit_defaults=True):
    """A group of agents whose `kind` says who may send to whom."""

    name: str
    kind: str
    members: tuple[str, ...]
    leader: str | None = None
    created_at: str | None = None

    def targets(self, sender: str) -> tuple[str, ...]:
        """Whom the member `sender` may send to here."""
        position = self.members.index(sender)
        if self.kind == "pipeline":
            return self.members[position + 1 : position + 2]
        if self.leader in (None, sender):
            return self.members[:position] + self.members[position + 1 :]
        return (str(self.leader),)

    def edges(self) -> list[tuple[str, str]]:
        return [(sender, to) for sender in self.members for to in self.targets(sender)]

    def without(self, agent: str) -> "Topology | None":
        """None if nothing is left: a team goes with its leader."""
        members = tuple(member for member in self.members if member != agent)
        return replace(self, members=members) if members and self.leader != agent else None

    def check(self, agents: Collection[str]) -> None:
        if self.name in ("default", DEFAULT_TOPOLOGY):
            raise InputError(f"the name '{self.name}' is reserved")
        check_name(self.name)
        if self.kind not in KINDS:
            hint = suggestion(self.kind, KINDS)
            raise InputError(f"kind '{self.kind}' is not network, team or pipeline{hint}")
        if not self.members:
            raise InputError("a topology needs at least one member")
        for member, count in Counter(self.members).items():
            if member not in agents:
                raise InputError(f"member '{member}' is not an agent{suggestion(member, agents)}")
            if count > 1:
                raise InputError(f"member '{member}' is listed twice")
        if self.kind != "team" and self.leader is not None:
            raise InputError(f"a {self.kind} has no leader")
        if self.kind == "team" and self.leader not in self.members:
            raise InputError("a team needs a `leader` (--leader) who is one of its members")


def load_topology(path: Path) -> Topology:
    data = {"name": path.stem, **documents.parse_yaml(documents.read(path), path)}
    documents.report_unknown_keys(data, Topology, path, (), ("enabled", "disabled", "active"))
    topology = documents.convert(data, Topology, path)
    if topology.name != path.stem:
        raise ConfigError(f"{path}: name is '{topology.name}', but the file is '{path.name}'")
    return replace(topology, kind=topology.kind.lower())
