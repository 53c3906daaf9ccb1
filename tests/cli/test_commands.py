import json
import os

import pytest

from router.errors import ConfigError, InputError
from router.testing import act, hand_over, op, reply
from tests.support import cli, invoke, printed, stored_text


@pytest.fixture
def run(reyn):
    return lambda command: printed(reyn, *command.split())


@pytest.fixture
def company(reyn, run):
    for name in ("ceo", "cto", "dev", "end"):
        reyn.agent(name)
    run("topology new top --kind team --members ceo,cto --leader ceo")
    run("topology new eng --kind team --members cto,dev,end --leader cto")
    run("topology new line --kind pipeline --members dev,end")


def test_init_writes_settings_once(tmp_path, server):
    command = ["init", "--model", "small", "--api-base", server.url]
    (tmp_path / ".gitignore").write_text("dist")
    assert cli(tmp_path, *command).returncode == 0
    assert (tmp_path / ".gitignore").read_text() == "dist\n.env\nreyn.local.yaml\n"
    assert (tmp_path / "reyn.yaml").read_text() == f"model: small\napi_base: {server.url}\n"
    again = cli(tmp_path, "init")
    assert (again.returncode, "reyn.yaml already exists" in again.stderr) == (1, True)


def test_wrong_usage_exits_2(reyn):
    assert (
        cli(reyn.root, "topology", "new", "t", "--kind", "teem", "--members", "a").returncode == 2
    )


def test_agents_are_created_listed_and_shown(run):
    run("agent new chef --role Cooks --model openai/gpt-6-luna")
    assert run("agent list").splitlines()[1].split() == ["chef", "openai/gpt-6-luna", "Cooks"]
    assert json.loads(run("agent show chef --json"))["sends_to"] == ["default"]


def test_topology_list(company, run):
    assert run("topology list") == (
        "NAME      KIND      MEMBERS\n"
        "eng       team      cto*, dev, end\n"
        "line      pipeline  dev → end\n"
        "top       team      ceo*, cto\n"
        "_default  network   default\n"
    )


def test_graph_tree_and_members(company, run):
    assert run("topology graph").splitlines()[-4:] == [
        '    a1 <-->|"eng"| a3',
        '    a1 <-->|"eng"| a4',
        '    a3 -->|"line"| a4',
        '    a0 <-->|"top"| a1',
    ]
    assert "one tree" in run("topology validate-tree")
    run("topology add-member top dev")
    with pytest.raises(ConfigError, match="dev has more than one parent"):
        run("topology validate-tree")
    assert run("topology rm-member top dev") == "top: ceo*, cto\n"


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("topology rm-member eng cto", "cto leads eng"),
        ("topology add-member _default ceo", "computed"),
        ("topology rm _default --yes", "computed"),
        ("topology new default --kind network --members ceo", "reserved"),
        ("topology new eng --kind network --members ceo", "already exists"),
        ("agent new ceo", "already exists"),
        ("agent rm ceo", "--yes"),
        ("agent show cfo", "did you mean"),
    ],
)
def test_refusals_change_nothing(reyn, company, run, command, message):
    before = stored_text(reyn)
    with pytest.raises(InputError, match=message):
        run(command)
    assert stored_text(reyn) == before


def test_removing_an_agent_first_shows_the_edges_lost_and_gained(company, run):
    said = run("agent rm cto --yes")
    assert "Topologies to be deleted: eng" in said
    assert "dev → cto" in said
    assert "Edges to be gained: none" in said
    assert "Edges to be gained: ceo → default, default → ceo" in run("topology rm top --yes")


def test_an_invalid_topology_stops_all_but_inspecting_and_removing(reyn, company, run):
    reyn.write(".reyn/topologies/top.yaml", "kind: teem\nmembers: [ceo]")
    for command in ("chat -m hi", "agent new x", "topology graph", "topology add-member eng ceo"):
        with pytest.raises(ConfigError, match=r"top\.yaml"):
            run(command)
    listed = cli(reyn.root, "topology", "list")
    assert (listed.returncode, "eng" in listed.stdout, "_default" in listed.stdout) == (1, 1, 0)
    assert "cto → dev, end" in run("topology show eng")
    run("topology rm top --yes")
    assert "ceo, default" in run("topology list")


def test_events_filter_and_show_a_chain_as_a_tree(reyn, company, run):
    reyn.script(reply())
    reyn.send("earlier")
    others = {
        "cto": [hand_over("dev", "end")],
        "dev": [act(op("write", "a.txt", content="x")), reply()],
        "end": [hand_over("ceo")],
    }
    reyn.script(hand_over("cto"), **others)
    result = reyn.send("build it", agent="ceo")
    tree = run(f"events --chain {result.chain_id[:8]}")
    assert tree == run("events --chain last")
    assert [line.partition("  +")[0] for line in tree.splitlines()[1:6]] == [
        "ceo",
        "└─ cto",
        "   ├─ dev",
        "   │     · wrote a.txt",
        "   └─ end",
    ]
    assert "2 calls, 0 in / 0 out tokens" in tree
    assert "agent message refused" in tree
    assert len(json.loads(run("events --json --agent dev --filter llm_called --since 1h"))) == 2
    assert run("events --since 2999-01-01") == ""


def test_a_project_in_reyns_own_form_opens_and_chats_on(reyn, run, caplog):
    reyn.write(
        "reyn.yaml", "model: m\nmodels:\n  m:  openai/gpt-6-luna\npermissions:\n  a.b: allow\n"
    )
    reyn.agent("boss", created_at="2026-05-01T12:00:00+00:00")
    reyn.agent("aide", created_at="2026-05-01T12:00:00+00:00")
    meta = {"chain_id": "c1", "depth": 1}
    lines = [
        ("user", "plan it", {}),
        ("agent", "asking", {}),
        ("agent", "do it", {"source": "agent_request_outgoing", "to_agent": "aide", **meta}),
        ("user", "done", {"source": "agent_response", "from_agent": "aide", **meta}),
        ("agent", "planned", {}),
    ]
    rows = [
        {"role": r, "text": t, "ts": "", "seq": n, "meta": m}
        for n, (r, t, m) in enumerate(lines, 1)
    ]
    reyn.write(".reyn/agents/boss/history.jsonl", "\n".join(map(json.dumps, rows)))
    for second, agent, kind in [
        (1, "boss", "user_message_received"),
        (2, "aide", "agent_request_received"),
    ]:
        event = {"type": kind, "timestamp": f"2026-05-01T12:00:0{second}Z"}
        event["data"] = meta | ({"from_agent": "boss"} if agent == "aide" else {"text": "plan it"})
        reyn.write(f".reyn/events/agents/{agent}/chat/2026-05/x.jsonl", json.dumps(event))

    reyn.script(reply())
    reyn.send("and now?", agent="boss")
    assert "unknown key 'permissions'" in caplog.text
    assert "planned" in reyn.requests[0].prompt
    assert [m.role for m in reyn.requests[0].messages] == [
        "system",
        "user",
        "assistant",
        "user",
    ]
    assert [line["seq"] for line in reyn.history("boss")] == list(range(1, 8))
    assert "└─ aide  +1.00s" in run("events --chain c1")


def test_members_add_up_and_the_project_may_follow_a_group(reyn):
    reyn.agent("a")
    reyn.agent("b")
    members = ["--members", "default,a", "--members", "b"]
    new = ["topology", "--project", reyn.root, "new", "all", "--kind", "network", *members]
    assert "default, a, b" in invoke(*new)[0]


def test_help_lists_every_command_and_imports_none(tmp_path):
    done = cli(tmp_path, "--help", python=["-X", "importtime"])
    assert all(f"\n  {name} " in done.stdout for name in ("init", "chat", "cassette"))
    assert "router.cli.commands" not in done.stderr


@pytest.mark.parametrize("shell", ["bash", "zsh"])
def test_completion_works_as_the_manual_says(tmp_path, shell):
    os.environ["_REYN_COMPLETE"] = f"{shell}_source"
    assert f"_REYN_COMPLETE=complete_{shell}" in cli(tmp_path).stdout
    asked = {"_REYN_COMPLETE": "complete_bash", "COMP_WORDS": "reyn memory ex", "COMP_CWORD": "2"}
    os.environ |= asked
    assert cli(tmp_path).stdout == "export\n"
