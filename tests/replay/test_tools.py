"""Tools and approvals in cassettes."""

import json
import os
import pty
import shutil
import subprocess
import sys
from contextlib import contextmanager

import pytest
import yaml

from router.testing import MismatchError, Sandbox, act, call, consult, op, reply
from tests.replay.test_cassettes import KEY, edit, outcome, record, refusal, turns, verify
from tests.support import cli, printed
from tests.testing.shop import SHOP, ran
from tests.toolbox.mcp_support import TOKEN, logged, stdio

ORDER = call("order", order_id="7")
REFUND = call("refund", order_id="7", amount=5)


@pytest.fixture
def shop(live):
    live.write("tools/shop.py", SHOP)
    live.agent("default", tools=["order", "refund"], auto_approve=["refund"])
    return live


@pytest.fixture
def recorded(shop, server):
    server.answer(ORDER, REFUND, reply("Paid."))
    file = record(shop, "refund 7")
    assert ran(shop) == ["order 7", "refund 7"]
    for name in ("ran", "imported"):
        (shop.root / name).unlink()
    return file


def add_server(shop, entry):
    shop.write(".mcp.json", json.dumps({"mcpServers": {"s": entry}}))
    shop.agent("default", tools=["order", "s.*"])


def change_the_prompt(shop):
    shop.write("REYN.md", "Be brief.")


def calls_of(*steps):
    return act(*(step["ops"][0] for step in steps))


def test_a_replay_runs_and_imports_nothing(recorded, shop, tmp_path):
    assert recorded.read_text().startswith("reyn_cassette: 2\n")
    assert cli(shop.root, "cassette", "verify", recorded).returncode == 0
    assert cli(shop.root, "chat", "--replay", recorded).stdout == "Paid.\n"
    assert (ran(shop), (shop.root / "imported").exists()) == ([], False)
    shutil.rmtree(shop.root / "tools")
    verify(recorded, shop)
    assert cli(tmp_path, "cassette", "verify", shutil.copy(recorded, tmp_path)).returncode == 0


def test_a_server_is_not_in_the_cassette_and_not_needed(shop, server):
    add_server(shop, stdio(readOnlyTools=["*"], env={"MY_TOKEN": TOKEN}))
    server.answer(call("s.echo", text="hi"), call("s.env"), call("s.die"), reply("Done."))
    file = shop.root / "chat.yaml"
    noted = cli(shop.root, "chat", "--record", file, "-m", "go").stderr
    assert "run for real" in noted
    assert [c.get("fault") for c in turns(file)[0]["tool_calls"] if c["tool"] == "s.die"] == [True]
    assert [s for s in (sys.executable, "mcp_server.py", TOKEN) if s in file.read_text()] == []
    before = logged(shop.root)
    verify(file, shop)
    add_server(shop, {"command": "uninstalled"})
    verify(file, shop)
    assert outcome("refresh", file, shop) == (True, "up to date")
    assert logged(shop.root) == before


def test_failures_secrets_and_huge_results_replay(shop, server):
    shop.write(".env", f"SHOP_KEY={KEY}")
    shop.write("huge.txt", f"{KEY} " + "é line\n" * 1_000_000)
    shop.write("odd.txt", "\u00a0a:\u00a0b\n\u00a0 c \x85\n")
    shop.write("empty.txt", "")
    names = ("none", "broken", "odd", "empty", "huge")
    server.answer(calls_of(*(call("order", order_id=name) for name in names)), reply("Done."))
    file = shop.root / "chat.yaml"
    cli(shop.root, "chat", "--record", file, "-m", "go")
    recording = server.requests[-1]["messages"]
    stored = [(c.get("status"), c.get("fault")) for c in turns(file)[0]["tool_calls"]]
    assert stored == [
        ("error", True),
        (None, None),
        (None, None),
        ("not_found", None),
        (None, None),
    ]
    assert KEY not in file.read_text() and file.stat().st_size < 500_000
    verify(file, shop)
    server.answer(calls_of(*(call("order", order_id=name) for name in names)), reply("Done."))
    cli(shop.root, "chat", "-m", "go")
    assert server.requests[-1]["messages"] == recording


def test_concurrent_calls_and_delegates_replay_in_their_order(shop, server):
    for name in ("slow", "quick"):
        shop.agent(name, tools=["order"])

    def answer(handler):
        text = json.dumps(handler.body["messages"])
        name = next((n for n in ("slow", "quick") if f"You are {n}" in text), None)
        step = calls_of(call("order", order_id=name), ORDER) if name else consult("slow", "quick")
        handler.complete(json.dumps(reply("It has shipped") if "has shipped" in text else step))

    server.answer(answer)
    file = record(shop, "go")
    assert [c["agent"] for c in turns(file)[0]["calls"]][-3:] == ["quick", "slow", "default"]
    verify(file, shop)
    assert outcome("refresh", file, shop) == (True, "up to date")


def test_a_write_after_a_slow_call_is_as_late_in_a_replay(shop, server):
    shop.write("tools/shop.py", SHOP.replace("0.2", "1"))
    shop.agent("slow", tools=["order"])
    shop.agent("reader", workspace={"access": {"slow": "read"}})
    look = act(op("read", ".reyn/agents/slow/workspace/a.txt"))
    write = act(*call("order", order_id="slow")["ops"], op("write", "a.txt", content="x"))
    steps = {"default": [consult("slow", "reader")], "slow": [write], "reader": [look, look]}

    def answer(handler):
        system = json.dumps(handler.body["messages"][0])
        left = next(steps[name] for name in steps if f"You are {name}" in system)
        handler.complete(json.dumps(left.pop(0) if left else reply()))

    server.answer(answer)
    file = shop.root / "chat.yaml"
    cli(shop.root, "chat", "--record", file, "-m", "go")
    assert "no such file" in file.read_text()
    verify(file, shop)


def test_a_changed_docstring_misses_only_in_ones_own_project(recorded, shop, tmp_path):
    shop.write("tools/shop.py", SHOP.replace("Look up an", "Find an") + "print('loading')")
    assert cli(tmp_path, "cassette", "verify", recorded).returncode == 0
    assert not (shop.root / "imported").exists()
    for done in (
        cli(shop.root, "chat", "--replay", recorded),
        cli(tmp_path, "cassette", "verify", recorded, "--project", shop.root),
    ):
        assert (done.returncode, done.stdout) == (1, "")
        assert "Find an order" in done.stderr and "recording: tools/shop.py" in done.stderr


def test_a_changed_body_is_no_miss(recorded, shop):
    shop.write("tools/shop.py", SHOP.replace('"paid"', '"paid back"'))
    verify(recorded, shop)
    assert ran(shop) == []


def test_a_tool_that_is_new_to_the_profile_misses(recorded, shop):
    shop.agent("default", tools=["order", "refund", "cancel"], auto_approve=["refund"])
    assert "cancel" in refusal("verify", recorded, shop)


@pytest.mark.parametrize(
    ("old", "new", "told"),
    [
        ('arguments: \'{"amount":5', 'arguments: \'{"amount":6', "The arguments changed"),
        ("tool: refund", "tool: cancel", "not yet made: default's cancel"),
        ("  tool_calls:\n", "  tool_calls:\n  - {agent: a, tool: t, arguments: '{}'}\n", "never"),
        ("parameters: '{", "parameters: '[", "damaged"),
    ],
)
def test_a_call_that_is_not_as_recorded_explains_itself(recorded, shop, old, new, told):
    edit(recorded, old, new)
    assert told in refusal("verify", recorded, shop)
    assert ran(shop) == []


@pytest.mark.parametrize("options", [(), ("--all",)])
def test_a_refresh_runs_only_new_calls_that_read(recorded, shop, server, options):
    change_the_prompt(shop)
    server.answer(call("order", order_id="8"), call("refund", amount=5.0, order_id="7"), reply())
    assert outcome("refresh", recorded, shop, *options)[0]
    assert ran(shop) == ["order 8"]
    verify(recorded, shop)


@pytest.mark.parametrize("auto_approve", [["refund"], []])
def test_a_refresh_stops_at_a_new_call_with_effects(recorded, shop, server, auto_approve):
    shop.agent("default", role="Pays", tools=["order", "refund"], auto_approve=auto_approve)
    before = recorded.read_text()
    server.answer(call("refund", order_id="7", amount=6), reply())
    assert "reyn chat --record" in refusal("refresh", recorded, shop)
    assert (ran(shop), recorded.read_text()) == ([], before)


def test_an_answer_at_the_terminal_is_recorded_shown_and_reused(shop, server):
    shop.agent("default", tools=["order", "refund"])
    server.answer(REFUND, reply("Paid."))
    file, (ours, theirs) = shop.root / "chat.yaml", pty.openpty()
    command = [sys.executable, "-m", "router", "chat", "--record", file, "-m", "refund"]
    with subprocess.Popen(command, cwd=shop.root, stdin=theirs, stderr=subprocess.PIPE) as chat:
        said = b""
        while b"[y/N]" not in said and (more := chat.stderr.read1()):
            said += more
        os.write(ours, b"y\n")
        assert chat.wait(30) == 0
    os.close(ours), os.close(theirs)
    shown = printed(shop, "cassette", "show", file)
    refund = 'default\'s refund {"amount":5,"order_id":"7"}'
    assert f"· {refund} → paid\n" in shown and f"· approved: {refund}\n" in shown
    verify(file, shop)
    change_the_prompt(shop)
    server.answer(REFUND, reply("Paid."))
    assert outcome("refresh", file, shop)[0]
    server.answer(call("refund", order_id="7", amount=6))
    assert "approval that is not recorded" in refusal("refresh", file, shop, "--all")
    assert ran(shop) == ["refund 7"]


def test_a_chat_that_was_left_waiting_replays(shop, server):
    shop.agent("default", tools=["refund"])
    server.answer(REFUND, reply("Still waiting."))
    file = shop.root / "chat.yaml"
    done = cli(shop.root, "chat", "--record", file, "-m", "refund", "-m", "well?")
    assert "recorded as waiting" in done.stderr
    assert "· waiting: default's refund" in printed(shop, "cassette", "show", file)
    verify(file, shop)


@pytest.fixture
def a_test(shop, tmp_path):
    """Opens a sandbox as a test would, on one cassette. Its refund needs approval."""
    shop.agent("default", tools=["order", "refund"])

    @contextmanager
    def opened(mode="none"):
        with Sandbox(shop.root, record=mode) as sandbox:
            sandbox.cassette(tmp_path / "test.yaml")
            yield sandbox

    return opened


def test_a_test_records_only_what_it_supplies_or_allows(a_test, shop, server):
    server.answer(ORDER)
    with pytest.raises(MismatchError, match="allow_tools"), a_test("changed") as sandbox:
        sandbox.send("hi")
    assert ran(shop) == []


def test_decide_is_recorded_and_the_refund_is_paid_once(a_test, shop, server, tmp_path):
    file, other = tmp_path / "test.yaml", call("refund", order_id="8", amount=1)
    for mode in ("changed", "none", "changed", "none"):
        server.answer(calls_of(REFUND, other), reply("One is paid."))
        with a_test(mode) as sandbox:
            sandbox.allow_tools("refund")
            first, second = sandbox.send("refund").pending
            assert sandbox.decide(first, True).pending
            assert sandbox.decide(second, False, "too late").reply == "One is paid."
            assert sandbox.calls == [("refund", {"order_id": "7", "amount": 5})]
        assert first.id not in file.read_text()
        if mode == "none":
            change_the_prompt(shop)
    assert ran(shop) == ["refund 7"]
    assert "denied (too late): default's" in printed(shop, "cassette", "show", file)


def test_a_write_that_waits_replays_in_another_folder(a_test, shop, server):
    shop.agent("chef")
    shop.agent("default", workspace={"access": {"chef": "read_write"}})
    write = act(op("write", ".reyn/agents/chef/workspace/a.txt", content="x"))
    server.answer(write, reply("Waiting."), reply("Done."))
    for mode in ("changed", "none"):
        with a_test(mode) as sandbox:
            (approval,) = sandbox.send("write").pending
            sandbox.send("well?")
            assert sandbox.decide(approval, True).ok and sandbox.files("chef") == {"a.txt": "x"}


@pytest.mark.parametrize(
    ("result", "approve", "told"), [("paid", False, "another answer"), ("late", True, r"\+ late")]
)
def test_another_answer_or_fake_value_is_a_miss(a_test, server, tmp_path, result, approve, told):
    def run(mode, result, approve):
        server.answer(REFUND, reply())
        with a_test(mode) as sandbox:
            sandbox.tool("refund", result)
            sandbox.send("refund", approve=approve)

    run("changed", "paid", True)
    run("none", "paid", True)
    with pytest.raises(MismatchError, match=told):
        run("none", result, approve)
    run("all", result, approve)
    run("none", result, approve)
    assert yaml.safe_load((tmp_path / "test.yaml").read_text())["turns"][0]["approvals"]
