import itertools
import json
import re
import tempfile
from pathlib import Path

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from router import Project
from router.agents.profile import Profile
from router.agents.registry import Registry
from router.agents.store import RegistryStore
from router.agents.topology import Topology
from router.errors import ConfigError, InputError
from router.storage.layout import Layout
from router.testing import remember, reply
from tests.support import invoke, printed, read

NAMES = ["a", "b", "no", "007", "on", "null"]


@st.composite
def topologies(draw):
    made = []
    for number in range(draw(st.integers(0, 4))):
        kind = draw(st.sampled_from(["network", "team", "pipeline"]))
        members = draw(st.lists(st.sampled_from(NAMES), min_size=1, unique=True))
        leader = draw(st.sampled_from(members)) if kind == "team" else None
        made.append(Topology(f"t{number}", kind, tuple(members), leader))
    return made


def by_the_table(declared, a, b):
    def allows(t):
        if a not in t.members or b not in t.members:
            return False
        next_after = t.members.index(b) == t.members.index(a) + 1
        return {"network": True, "team": t.leader in (a, b), "pipeline": next_after}[t.kind]

    both_unplaced = not any(a in t.members or b in t.members for t in declared)
    return a != b and (both_unplaced or any(map(allows, declared)))


@given(topologies())
def test_permit_follows_the_table(declared):
    registry = Registry(map(Profile, NAMES), declared)
    for a, b in itertools.product(NAMES, repeat=2):
        listed = b in [profile.name for profile in registry.reachable(a)]
        assert registry.permit(a, b) == listed == by_the_table(declared, a, b)
    assert registry.topologies[-1].name == "_default"


@settings(max_examples=40)
@given(topologies(), st.sampled_from(NAMES))
def test_the_cascade_on_disk_is_the_one_previewed(declared, removed):
    with tempfile.TemporaryDirectory() as folder:
        store = RegistryStore(Layout(Path(folder)))
        for name in NAMES:
            store.add_agent(name)
        for t in declared:
            store.add_topology(t.name, t.kind, list(t.members), t.leader)
        previewed = store.current().without(removed)
        store.remove_agent(removed)
        after = RegistryStore(Layout(Path(folder))).current()
    assert after.topologies == previewed.topologies
    assert {t.name: t.members for t in after.declared} == {
        t.name: tuple(m for m in t.members if m != removed)
        for t in declared
        if t.leader != removed and t.members != (removed,)
    }


@pytest.mark.parametrize("file", ["t.yaml", "t.yml"])
@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("kind: teem\nmembers: [a, b]", "did you mean 'team'"),
        ("members: [a, b]", "kind"),
        ("kind: team\nmembers: [a, b]", "leader"),
        ("kind: network\nmembers: [a]\nleader: a", "no leader"),
        ("kind: network\nmembers: []", "at least one"),
        ("kind: network\nmembers: [a, a]", "twice"),
        ("kind: network\nmembers: [a, ghost]", "'ghost' is not an agent"),
        ("kind: network\nmembers: [a]\nmembers: [b]", "line 3: 'members' is given twice"),
        ("kind: network\nmembers: [a, b", "line 2"),
        ("", "kind"),
    ],
)
def test_an_invalid_topology_is_an_error_that_names_the_file(reyn, file, text, message):
    reyn.agent("a")
    reyn.agent("b")
    reyn.write(f".reyn/topologies/{file}", text)
    with pytest.raises(ConfigError, match=f"{file}.*{re.escape(message)}"):
        Project.open(reyn.root)


def test_members_that_look_like_other_types_are_names(reyn):
    reyn.agent("no")
    reyn.agent("007")
    reyn.agent("on")
    reyn.write(".reyn/topologies/t.yaml", "\ufeffkind: Pipeline\r\nmembers: [no, 007, on]\r\n")
    assert json.loads(printed(reyn, "topology", "show", "t", "--json"))["members"] == [
        "no",
        "007",
        "on",
    ]


@pytest.mark.parametrize(
    ("typed", "role"),
    [
        ("Billing: refunds and #ops", "Billing: refunds and #ops"),
        ("Finds sources  # peers see this", "Finds sources"),
        ("|\n  One\n  Two", "One\nTwo"),
        ("'Quoted: yes' # note", "Quoted: yes"),
    ],
)
def test_a_role_means_the_rest_of_its_line(reyn, typed, role):
    reyn.write(".reyn/agents/a/profile.yaml", f"name: a\nrole: {typed}\nenabled: no\n")
    profile = json.loads(printed(reyn, "agent", "show", "a", "--json"))
    assert (profile["role"].strip(), profile["enabled"]) == (role, False)


def test_removal_drops_grants_keeps_comments_and_leaves_nothing_to_inherit(reyn):
    reyn.agent("writer")
    reyn.agent("editor")
    reyn.write(
        ".reyn/agents/reader/profile.yaml",
        "# é note\nname: reader\nworkspace:\n  access:\n    writer: read\n    editor: read\n"
        "  read_memory_from:\n  - writer\n# last\nrole: Reads\n",
    )
    reyn.write(".reyn/topologies/t.yaml", "members:\n- writer\n- editor  # stays\nkind: network\n")
    reyn.script(remember("Old", "old fact", layer="agent"))
    reyn.send("old talk", agent="writer")
    said = printed(reyn, "agent", "rm", "writer", "--yes")
    archive = Path(said.rpartition("Its data is in ")[2].strip())
    text = read(reyn, ".reyn/agents/reader/profile.yaml")
    assert yaml.safe_load(text)["workspace"] == {
        "access": {"editor": "read"},
        "read_memory_from": [],
    }
    assert "# é note" in text
    assert "# last" in text
    assert read(reyn, ".reyn/topologies/t.yaml") == "members: [editor]  # stays\nkind: network\n"
    assert "old talk" in (archive / "history.jsonl").read_text()
    printed(reyn, "agent", "new", "writer")
    reyn.script(reply())
    reyn.send("hi", agent="writer")
    assert "old " not in reyn.requests[-1].prompt


@pytest.mark.parametrize("name", ["", "A", "../x", "_default", "a b", "x" * 33, "a\n"])
def test_a_bad_agent_name_is_refused(reyn, name):
    with pytest.raises(InputError, match="cannot be a name"):
        printed(reyn, "agent", "new", name)


@pytest.mark.parametrize(
    ("teams", "problem"),
    [
        (["abc", "bd"], None),
        ([], "no teams"),
        (["ab", "cd"], "found a, c"),
        (["abc", "bc"], "c has more than one parent"),
        (["ab", "cd", "dc"], "cycle"),
    ],
)
def test_tree_problems(reyn, teams, problem):
    for name in "abcd":
        reyn.agent(name)
    for team in teams:
        reyn.topology(team, "team", list(team), team[0])
    stdout, _ = invoke("--project", reyn.root, "topology", "validate-tree", "--json")
    problems = json.loads(stdout)["problems"]
    assert [problem in found for found in problems] == ([True] if problem else [])
