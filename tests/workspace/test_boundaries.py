import json
import re

import pytest

from router import Project
from router.errors import ConfigError
from router.testing import Sandbox, ScriptedModel, act, op, remember, reply

WRITERS = ".reyn/agents/writer/workspace"


def profile(site, **fields):
    site.agents("writer")
    site.agents("default", **fields)
    site.write(f"{WRITERS}/draft.txt", "a draft")


async def statuses(site, *ops, approve=None):
    site.model = ScriptedModel(act(*ops), reply())
    async with Project.open(site.root, model=site.model) as project:
        result = await project.session().send("go", approve=approve)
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
async def test_a_siblings_workspace_is_open_only_as_granted(site, granted, expected):
    profile(site, workspace={"access": {"writer": granted} if granted else {}})
    ops = op("read", f"{WRITERS}/draft.txt"), op("write", f"{WRITERS}/new.txt", content="x")
    assert await statuses(site, *ops, approve=yes) == expected.split()
    assert (WRITERS in site.model.requests[0].prompt) == bool(granted)


async def test_supervised_asks_before_any_other_write_and_denies_with_nobody_to_ask(site, tmp_path):
    profile(site, workspace={"path": str(tmp_path / "code")})
    asked = []

    async def only_a(approval):
        asked.append((approval.op, approval.path, approval.text))
        return approval.text == "a"

    ops = [op("write", "x.txt", content=text) for text in "ab"]
    ops.append(op("write", ".reyn/memory/user_a.md", content="fact"))
    assert await statuses(site, *ops) == ["denied", "denied", "ok"]
    assert await statuses(site, *ops, approve=only_a) == ["ok", "denied", "ok"]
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
async def test_levels_and_the_jail(site, tmp_path, level, unrestricted, expected):
    outside, listed = tmp_path / "outside.txt", tmp_path / "secrets/a.txt"
    outside.write_text("x")
    site.settings(risk_profiles={"r": {"level": level, "forbidden_paths": [str(listed.parent)]}})
    profile(site, risk_profile="r", workspace={"unrestricted_filesystem": unrestricted})
    ops = (
        op("write", "a", content=""),
        op("read", str(outside)),
        op("write", str(outside), content="y"),
    )
    assert await statuses(site, *ops) == expected.split()
    closed = [listed, "/etc/passwd", site.root / "reyn.yaml", tmp_path / "other/.reyn/memory/a.md"]
    closed += [site.root / ".reyn/agents/writer/memory/a.md", site.root / ".reyn/spend/x.jsonl"]
    assert set(await statuses(site, *(op("read", str(p)) for p in closed))) == {"denied"}


async def test_a_workspace_around_the_project_opens_none_of_its_state(site):
    site.settings(risk_profiles={"r": {"level": "full", "forbidden_paths": [".reyn/memory"]}})
    profile(site, risk_profile="r", workspace={"path": ".."})
    paths = [
        "project/.reyn/agents/writer/profile.yaml",
        "project/.env",
        ".reyn/memory/a.md",
        "project/a",
    ]
    ops = [op("write", path, content="x") for path in paths]
    assert await statuses(site, *ops) == ["denied"] * 3 + ["ok"]


async def test_a_siblings_memory_is_read_only_and_attributed(site):
    profile(site, workspace={"read_memory_from": ["writer"]})
    entry = site.entry("user_style", "Style", "Short words", folder=".reyn/agents/writer/memory")
    path = str(entry.relative_to(site.root))
    ops = op("read", path), op("write", path, content="x"), op("delete", path)
    assert await statuses(site, *ops, approve=yes) == ["ok", "denied", "denied"]
    assert "(agent: writer, read-only)\n\n- [Style]" in site.model.requests[0].prompt
    await site.send("hi", remember("Mine", "default's own", layer="agent"))
    await site.send("hi", reply(), agent="writer")
    assert "default's own" not in site.model.requests[0].prompt


def test_a_test_or_replay_writes_nothing_outside_however_trusted_the_agent(site, tmp_path):
    site.settings(risk_profiles={"r": {"level": "full"}})
    profile(site, risk_profile="r", workspace={"path": str(tmp_path / "code")})
    with Sandbox(site.root) as sandbox:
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
def test_settings_that_make_no_sense_are_refused_by_their_dotted_key(site, fields, settings, said):
    profile(site, **fields)
    site.settings(**settings)
    with pytest.raises(ConfigError, match=re.escape(said)):
        Project.open(site.root)


def test_agent_show_says_what_and_why(site):
    profile(site, workspace={"access": {"writer": "read_write"}, "read_memory_from": ["writer"]})
    shown = json.loads(site.reyn("agent", "show", "default", "--json").stdout)
    assert {"what": ".reyn/agents/writer/memory", "why": "read_memory_from"} in shown["reads"]
    assert (
        shown["writes"][-1]["why"] == "workspace.access to writer; asks first, at level supervised"
    )
    assert shown["reaches"] == [{"what": "writer", "why": "network _default"}]
