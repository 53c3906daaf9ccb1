"""`reyn tools`, and tools in `reyn agent show` and `reyn doctor`."""

import json
import sys

import pytest

from tests.shop import add_servers, open_shop, ran
from tests.support import cli, invoke, printed, write_phase
from tests.toolbox.mcp_support import TOKEN, is_running, logged, stdio

BROKEN = {"command": sys.executable, "args": ["-c", "raise SystemExit('no database')"]}


@pytest.fixture
def shop(live):
    open_shop(live)
    return live


def listed(sandbox, *options):
    stdout = printed(sandbox, "tools", "list", "--json", *options)
    return {tool["name"]: tool for tool in json.loads(stdout)}


def findings(sandbox):
    stdout, _ = invoke("doctor", "--json", "--project", sandbox.root)
    found = json.loads(stdout)
    return [
        " ".join(f.values()) for f in found if f["status"] != "ok" and "git" not in f["message"]
    ]


@pytest.mark.parametrize(
    ("profile", "asks", "shown"),
    [
        ({}, {"order": False, "refund": True}, "asks first"),
        ({"auto_approve": ["ref*"]}, {"order": False, "refund": False}, "of auto_approve"),
        ({"risk_profile": "full"}, {"order": False, "refund": False}, "of level full"),
        ({"risk_profile": "readonly"}, {"order": False}, "read-only"),
    ],
)
def test_an_agents_tools_say_whether_they_ask(shop, profile, asks, shown):
    shop.settings(risk_profiles={level: {"level": level} for level in ("full", "readonly")})
    open_shop(shop, **profile)
    assert {n: t["needs_approval"] for n, t in listed(shop, "--agent", "billing").items()} == asks
    assert shown in printed(shop, "agent", "show", "billing").splitlines()[-1]


def test_listing_asks_the_named_servers_again_and_trusts_no_hint(shop):
    add_servers(shop, kit=stdio(), unnamed=BROKEN)
    shop.agent("default", tools=["kit.e*"])
    assert {"order", "kit.echo", "kit.pid"} < set(listed(shop))
    shop.write("more_tools", "extra")
    text = printed(shop, "tools", "list", "--agent", "default")
    assert "SERVER CLAIMS" in text and "order" not in text
    assert "kit.extra effects asks first read-only Does extra." in " ".join(text.split())


def test_listing_shows_what_works_beside_what_does_not(shop):
    add_servers(shop, db=BROKEN)
    shop.agent("default", tools=["db.*"])
    done = cli(shop.root, "tools", "list", "--json")
    assert (done.returncode, len(json.loads(done.stdout))) == (1, 2)
    assert "no database" in done.stderr


def test_a_call_prints_only_its_result(shop):
    done = cli(shop.root, "tools", "call", "order", '{"order_id": 7}', "--agent", "billing")
    assert (done.returncode, json.loads(done.stdout)) == (0, {"paid": 20, "asked_by": "billing"})
    assert "looking" in done.stderr


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["refnd"], "did you mean 'refund'"),
        (["refund", "{nope"], "one JSON object"),
        (["refund", '{"order_id": "7"}'], '"amount" is a required'),
        (["refund", json.dumps({"order_id": TOKEN, "amount": 1})], "the secret SHOP_API_KEY"),
        (["order", '{"order_id": "0"}'], "there is no order 0"),
    ],
)
def test_a_call_that_fails_says_why(shop, arguments, said):
    shop.write(".env", f"SHOP_API_KEY={TOKEN}")
    _, failure = invoke("tools", "call", *arguments, "--project", shop.root)
    assert said in str(failure) and not [run for run in ran(shop) if "refund" in run]


def test_a_servers_result_is_redacted_and_the_server_ends(shop):
    shop.write(".env", f"SHOP_TOKEN={TOKEN}")
    add_servers(shop, kit=stdio(env={"SHOP_TOKEN": "${SHOP_TOKEN}"}))
    shown = printed(shop, "tools", "call", "kit.env")
    assert "SHOP_TOKEN" in shown and TOKEN not in shown
    assert not is_running(printed(shop, "tools", "call", "kit.pid"))


def test_the_doctor_passes_sound_tools_and_runs_none(shop):
    add_servers(shop)
    shop.agent("default", tools=["kit.*"], auto_approve=["kit.echo"])
    assert (findings(shop), ran(shop), logged(shop.root).count("tools/list")) == ([], [], 1)


def test_the_doctor_names_a_module_that_does_not_import_once(shop):
    shop.write("tools/bad.py", "\nimport nosuch")
    (fault,) = findings(shop)
    assert fault.startswith("tools fault") and "bad.py, line 2: ModuleNotFoundError" in fault
    assert "cannot be loaded" in printed(shop, "agent", "show", "billing")


def test_the_doctor_finds_each_fault_of_tools(shop):
    add_servers(shop, kit=stdio(), db=BROKEN)
    open_shop(shop, tools=["order", "refnd", "kit.eco", "db.query"], auto_approve=["refund"])
    group = {"channel": "http.a", "agents": ["billing"], "tools": ["ordr", "order"]}
    shop.settings(channels={"http.a": {"tokens": {"me": "MINE"}}}, peer_groups={"g": group})
    write_phase(shop, "act", allowed_ops=["read"])
    found = [finding for finding in findings(shop) if not finding.startswith("channels")]
    expected = [
        "no database",
        "billing's profile: there is no tool 'refnd' (did you mean 'refund'?)",
        "there is no tool 'kit.eco' (did you mean 'kit.echo'?)",
        "auto_approve: it has no tool 'refund'",
        "peer_groups.g.tools: none of its agents has a tool 'ordr'",
        "add `call` to allowed_ops in phases/act.md",
    ]
    assert [part in line for part, line in zip(expected, found, strict=True)] == [True] * 6


def test_the_doctor_says_when_the_extra_is_missing(shop, monkeypatch):
    monkeypatch.setitem(sys.modules, "router.toolbox.mcp.connection", None)
    add_servers(shop)
    shop.agent("default", tools=["kit.*"])
    (fault,) = findings(shop)
    assert "needs the extra `mcp`" in fault
