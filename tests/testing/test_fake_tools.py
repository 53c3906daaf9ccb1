"""Tools and approvals in scripted tests."""

import asyncio
import json
from dataclasses import dataclass
from unittest.mock import Mock

import pytest

from router import Context, ToolError
from router.errors import ConfigError, InputError
from router.testing import MismatchError, Sandbox, call
from tests.testing.shop import SHOP, ran
from tests.toolbox.mcp_support import is_running, logged, stdio, until


@pytest.fixture
def shop():
    """A project with two functions and a server."""
    with Sandbox() as project:
        project.write("tools/shop.py", SHOP)
        servers = {"s": stdio(readOnlyTools=["echo", "pid"])}
        project.write(".mcp.json", json.dumps({"mcpServers": servers}))
        project.agent("default", tools=["order", "refund", "s.*"])
        yield project


@pytest.fixture
def copy(shop):
    with Sandbox(shop.root) as sandbox:
        yield sandbox


@dataclass
class Item:
    size: int


async def with_context(item: Item, context: Context):
    return f"{item.size + 1} for {context.agent}"


@pytest.mark.parametrize(
    ("fake", "status", "content"),
    [
        ("shipped", "ok", "shipped"),
        ({"paid": True}, "ok", '{"paid":true}'),
        (ToolError("no such order", "not_found"), "not_found", "no such order"),
        (KeyError("7"), "error", "KeyError: '7'"),
        (TimeoutError, "error", "TimeoutError"),
        (lambda item: item["size"], "ok", "2"),
        (lambda context, **rest: [context.agent, *rest], "ok", '["default","item"]'),
        (with_context, "ok", "3 for default"),
        (Mock(return_value="mocked"), "ok", "mocked"),
    ],
)
def test_a_fake_is_a_value_an_exception_or_a_function(reyn, fake, status, content):
    reyn.agent("default", tools=["order"])
    reyn.tool("order", fake, read_only=True)
    reyn.script(call("order", item={"size": 2}), "Done.")
    (result,) = reyn.send("hi").op_results
    assert (result.status, result.content) == (status, content)
    assert reyn.calls == [("order", {"item": {"size": 2}})]


def test_a_fake_keeps_the_spec_of_the_real_tool(shop, copy):
    copy.tool("order", "fake")
    copy.script(call("order", number=1), call("order", order_id="7"), "Done.")
    assert copy.send("hi").ok
    assert "Look up an order." in copy.requests[0].prompt
    assert len(copy.events("decision_rejected")) == 1
    assert (copy.calls, ran(shop), logged(shop.root)) == ([("order", {"order_id": "7"})], [], [])


@pytest.mark.parametrize("name", ["order", "s.echo"])
def test_a_tool_that_is_neither_supplied_nor_allowed_fails_the_test(shop, name):
    advice = rf'tool\("{name}", result\).*allow_tools\("{name}"\)'
    with pytest.raises(MismatchError, match=advice), Sandbox(shop.root) as copy:
        copy.script(call(name, order_id="7"))
        with pytest.raises(MismatchError, match=advice):
            copy.send("hi")
    assert (copy.calls, ran(shop), logged(shop.root)) == ([], [], [])


@pytest.mark.parametrize(
    ("fake", "told"),
    [(lambda: "x", "does not take"), (Mock(side_effect=AssertionError("not 7")), "not 7")],
)
def test_a_fault_in_a_fake_fails_the_test(shop, fake, told):
    with pytest.raises(MismatchError, match=told), Sandbox(shop.root) as copy:
        copy.tool("order", fake)
        copy.script(call("order", order_id="7"))
        copy.send("hi")


def test_a_profile_that_names_no_tool_is_still_an_error(reyn):
    reyn.agent("default", tools=["order", "ordre"])
    reyn.tool("order", "x")
    with pytest.raises(ConfigError, match="there is no tool 'ordre'"):
        reyn.send("hi")


@pytest.mark.parametrize("is_cached", [False, True])
def test_a_fake_starts_no_server(shop, copy, is_cached):
    if is_cached:
        shop.script("Hi.")
        shop.allow_tools("s.*")
        shop.send("hi")
    before = logged(shop.root)
    copy.tool("s.echo", "fake")
    copy.script(call("s.echo", text="a"), "Done.")
    assert copy.send("hi").op_results[0].content == "fake"
    assert ("s.shout" in copy.requests[0].prompt, logged(shop.root)) == (is_cached, before)


def test_allowed_tools_run_and_their_server_ends_with_the_sandbox(shop):
    with Sandbox(shop.root) as copy:
        copy.allow_tools("order", "s.*")
        copy.script(call("order", order_id="7"), call("s.pid"), "Done.", call("s.pid"), "Done.")
        pid = copy.send("hi").op_results[1].content
        assert copy.send("again").op_results[0].content == pid
    assert (ran(shop), is_running(pid)) == (["order 7"], False)


@pytest.mark.parametrize("outlives_loop", [False, True])
def test_the_server_of_an_async_test_ends_too(shop, outlives_loop):
    async def use(copy):
        copy.allow_tools("s.pid")
        copy.script(call("s.pid"), "Done.")
        return (await copy.asend("hi")).op_results[0].content

    async def open_and_use():
        with Sandbox(shop.root) as copy:
            return await use(copy)

    with Sandbox(shop.root) as copy:
        pid = asyncio.run(use(copy) if outlives_loop else open_and_use())
    asyncio.run(until(lambda: not is_running(pid)))


@pytest.mark.parametrize("path", ["tools/more.py", ".mcp.json"])
def test_a_copy_that_adds_a_file_keeps_the_other_tools(copy, path):
    more = "from router import tool\n@tool(read_only=True)\ndef more(): return 'more'"
    servers = json.dumps({"mcpServers": {"s": stdio(readOnlyTools=["pid"])}})
    copy.write(path, more if path.endswith(".py") else servers)
    copy.agent("default", tools=["*"])
    copy.allow_tools("*")
    copy.script(call("order", order_id="7"), call("s.pid"), "Done.")
    assert [result.status for result in copy.send("hi").op_results] == ["ok", "ok"]
    assert ("more {}" in copy.requests[0].prompt) == path.endswith(".py")


async def agree(approval):
    return approval.arguments["amount"] < 10


@pytest.mark.parametrize(
    ("approve", "runs"), [(True, True), (False, False), (agree, True), (lambda a: False, False)]
)
def test_approve_answers_at_once(copy, approve, runs):
    copy.tool("refund", "paid")
    copy.script(call("refund", order_id="7", amount=5), "Done.")
    assert copy.send("hi", approve=approve).ok == bool(copy.calls) == runs


def test_an_approval_waits_for_decide(copy):
    copy.tool("refund", "paid")
    copy.script(call("refund", order_id="7", amount=5), "Paid.")
    (approval,) = copy.send("hi").pending
    assert (copy.approvals(), copy.calls) == ([approval], [])
    with pytest.raises(InputError, match=r"pending\[0\]"):
        copy.decide((approval,), True)
    assert copy.decide(approval, True).text == "Paid."
    assert (copy.approvals(), len(copy.calls)) == ([], 1)


async def test_a_refusal_has_a_reason(copy):
    copy.script(call("refund", order_id="7", amount=5), "Sorry.")
    (approval,) = (await copy.asend("hi")).pending
    await copy.adecide(approval.id, False, "too late")
    assert "too late" in copy.requests[-1].prompt
