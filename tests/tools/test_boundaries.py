import json
import re

import pytest
import yaml

from router import Project
from router.errors import ConfigError
from router.testing import Sandbox, ScriptedModel, act, op, remember, reply
from tests.support import cli, copy_to, send_anew

WRITERS = ".reyn/agents/writer/workspace"


def profile(reyn, **fields):
    reyn.agent("writer")
    reyn.agent("default", **fields)
    reyn.file("draft.txt", "a draft", agent="writer")


async def no(approval):
    return False


def statuses(reyn, *ops, approve=no):
    reyn.script(act(*ops), reply())
    return [r.status for r in reyn.send("go", approve=approve).op_results]


def unconfined_statuses(root, *ops, approve=no):
    result = send_anew(root, "go", ScriptedModel(act(*ops), reply()), approve=approve)
    return [r.status for r in result.op_results]


async def yes(approval):
    return True


@pytest.mark.parametrize(
    ("granted", "expected"),
    [
        (None, "denied denied"),
        ("read", "ok denied"),
        ("write", "denied ok"),
        ("read_write", "ok ok"),
    ],
)
def test_a_siblings_workspace_is_open_only_as_granted(reyn, granted, expected):
    profile(reyn, workspace={"access": {"writer": granted} if granted else {}})
    ops = op("read", f"{WRITERS}/draft.txt"), op("write", f"{WRITERS}/new.txt", content="x")
    assert statuses(reyn, *ops, approve=yes) == expected.split()
    assert (WRITERS in reyn.requests[0].prompt) == bool(granted)


def test_supervised_asks_before_any_other_write(reyn, tmp_path):
    profile(reyn, workspace={"path": str(tmp_path / "code")})
    asked = []

    async def only_a(approval):
        asked.append((approval.op, approval.path, approval.text))
        return approval.text == "a"

    ops = [op("write", "x.txt", content=text) for text in "ab"]
    ops.append(op("write", ".reyn/memory/user_a.md", content="fact"))
    assert unconfined_statuses(reyn.root, *ops) == ["denied", "denied", "ok"]
    assert unconfined_statuses(reyn.root, *ops, approve=only_a) == ["ok", "denied", "ok"]
    assert asked == [("write", f"{tmp_path}/code/x.txt", text) for text in "ab"]
    assert (tmp_path / "code/x.txt").read_text() == "a"


@pytest.mark.parametrize(
    ("level", "unrestricted", "expected"),
    [
        ("readonly", False, "denied denied denied"),
        ("readonly", True, "denied ok denied"),
        ("supervised", False, "ok denied denied"),
        ("supervised", True, "ok ok denied"),
        ("full", False, "ok ok ok"),
    ],
)
def test_levels_and_the_jail(reyn, tmp_path, level, unrestricted, expected):
    outside, listed = tmp_path / "outside.txt", tmp_path / "secrets/a.txt"
    outside.write_text("x")
    reyn.settings(risk_profiles={"r": {"level": level, "forbidden_paths": [str(listed.parent)]}})
    profile(reyn, risk_profile="r", workspace={"unrestricted_filesystem": unrestricted})
    ops = (
        op("write", "a", content=""),
        op("read", str(outside)),
        op("write", str(outside), content="y"),
    )
    root = copy_to(reyn, tmp_path / "project")
    assert unconfined_statuses(root, *ops) == expected.split()
    closed = [listed, "/etc/passwd", root / "reyn.yaml", tmp_path / "other/.reyn/memory/a.md"]
    closed += [root / ".reyn/agents/writer/memory/a.md", root / ".reyn/spend/x.jsonl"]
    assert set(unconfined_statuses(root, *(op("read", str(p)) for p in closed))) == {"denied"}


def test_a_workspace_around_the_project_opens_none_of_its_state(reyn, tmp_path):
    reyn.settings(risk_profiles={"r": {"level": "full", "forbidden_paths": [".reyn/memory"]}})
    profile(reyn, risk_profile="r", workspace={"path": ".."})
    paths = [
        "project/.reyn/agents/writer/profile.yaml",
        "project/.env",
        ".reyn/memory/a.md",
        "project/a",
    ]
    ops = [op("write", path, content="x") for path in paths]
    root = copy_to(reyn, tmp_path / "project")
    assert unconfined_statuses(root, *ops) == ["denied"] * 3 + ["ok"]


def test_a_siblings_memory_is_read_only_and_attributed(reyn):
    profile(reyn, workspace={"read_memory_from": ["writer"]})
    reyn.remember("Style", "Short words", agent="writer")
    path = ".reyn/agents/writer/memory/user_style.md"
    ops = op("read", path), op("write", path, content="x"), op("delete", path)
    assert statuses(reyn, *ops, approve=yes) == ["ok", "denied", "denied"]
    assert "(agent: writer, read-only)\n\n- [Style]" in reyn.requests[0].prompt
    reyn.script(remember("Mine", "default's own", layer="agent"))
    reyn.send("hi")
    reyn.script(reply())
    reyn.send("hi", agent="writer")
    assert "default's own" not in reyn.requests[-1].prompt


def test_a_test_or_replay_writes_nothing_outside_however_trusted_the_agent(reyn, tmp_path):
    reyn.settings(risk_profiles={"r": {"level": "full"}})
    profile(reyn, risk_profile="r", workspace={"path": str(tmp_path / "code")})
    with Sandbox(copy_to(reyn, tmp_path / "project")) as sandbox:
        sandbox.script(
            act(op("write", "a", content="x"), op("write", str(tmp_path / "b"), content="x")), "OK"
        )
        assert [r.status for r in sandbox.send("go").op_results] == ["ok", "denied"]
        assert sandbox.files() == {"a": "x"}
    assert [path.name for path in tmp_path.iterdir()] == ["project"]


HTTP = {"http.main": {"tokens": {"me": "MINE"}}}


@pytest.mark.parametrize(
    ("fields", "settings", "said"),
    [
        ({"risk_profile": "nosuch"}, {}, "agents.default.risk_profile: there is no risk profile"),
        ({"channels": ["http.mian"]}, {"channels": HTTP}, "did you mean 'http.main'"),
        (
            {"workspace": {"access": {"default": "read"}}},
            {},
            "workspace.access: an agent cannot be",
        ),
        ({"workspace": {"read_memory_from": ["x"]}}, {}, "workspace.read_memory_from: there is no"),
        ({"workspace": {"acess": {}}}, {}, "unknown key 'workspace.acess'"),
        ({}, {"risk_profiles": {"r": {"levle": "full"}}}, "unknown key 'risk_profiles.r.levle'"),
        ({}, {"channels": {"http.main": {}}}, "channels.http.main.tokens"),
        ({}, {"peer_groups": {"g": {"channel": "http.x", "agents": []}}}, "peer_groups.g.channel"),
        (
            {},
            {"channels": HTTP, "peer_groups": {"g": {"channel": "http.main", "agents": ["x"]}}},
            "peer_groups.g.agents: there is no agent 'x'",
        ),
        (
            {},
            {
                "channels": {"telegram.a": {"token_env": "T"}},
                "peer_groups": {
                    "g": {"channel": "telegram.a", "agents": [], "external_peers": ["@me"]}
                },
            },
            "numeric ids",
        ),
    ],
)
def test_settings_that_make_no_sense_are_refused_by_their_dotted_key(reyn, fields, settings, said):
    profile(reyn, **fields)
    reyn.write("reyn.yaml", yaml.safe_dump(settings))
    with pytest.raises(ConfigError, match=re.escape(said)):
        Project.open(reyn.root)


def test_agent_show_says_what_and_why(reyn):
    profile(reyn, workspace={"access": {"writer": "read_write"}, "read_memory_from": ["writer"]})
    shown = json.loads(cli(reyn.root, "agent", "show", "default", "--json").stdout)
    assert {"what": ".reyn/agents/writer/memory", "why": "read_memory_from"} in shown["reads"]
    assert (
        shown["writes"][-1]["why"] == "workspace.access to writer; asks first, at level supervised"
    )
    assert shown["reaches"] == [{"what": "writer", "why": "network _default"}]
