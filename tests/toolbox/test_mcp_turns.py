"""MCP servers through whole turns."""

import asyncio
import json
import signal

import psutil
import pytest

from router import Project
from router.testing import ScriptedModel, reply
from router.testing.scripted import act, call
from router.text import estimate_tokens
from tests.daemon.conftest import start  # noqa: F401
from tests.daemon.test_http import CHANNELS, Api, group
from tests.toolbox.mcp_support import TOKEN, is_running, logged, stdio, until


def set_up(root, servers, tools=None):
    """A project whose one agent may call every tool of these servers."""
    tools = json.dumps(tools or [f"{name}.*" for name in servers])
    profile = root / ".reyn/agents/default/profile.yaml"
    profile.parent.mkdir(parents=True, exist_ok=True)
    profile.write_text(f"name: default\ntools: {tools}\nauto_approve: {tools}\n")
    (root / "reyn.yaml").touch()
    (root / ".mcp.json").write_text(json.dumps({"mcpServers": servers}))


async def turn(root, *steps):
    """The turn's result, the results of its ops, and its requests to the model."""
    with ScriptedModel(*steps, reply()) as model:
        async with Project.open(root, model=model) as project:
            result = await project.session().send("Go on.")
    return result, [op for step in result.steps for op in step.results], model.requests


def prompt(request):
    return "\n".join(message.content for message in request.messages)


async def test_two_servers_may_have_a_tool_of_one_name(tmp_path):
    set_up(tmp_path, {"a": stdio(env={"WHO": "first"}), "b.c": stdio(env={"WHO": "second"})})
    result, ops, _ = await turn(tmp_path, call("a.env"), call("b.c.env"))
    assert result.ok
    assert [json.loads(op.content)["WHO"] for op in ops] == ["first", "second"]


async def test_a_turn_goes_on_beside_servers_that_cannot_start(tmp_path, caplog):
    servers = {"shop": stdio(), "bad": stdio("broken"), "unused": stdio()}
    servers |= {"old": {"type": "sse", "url": "${NOT_SET}"}}
    set_up(tmp_path, servers, tools=["shop.*", "bad.*"])
    result, ops, _ = await turn(tmp_path, call("shop.echo", words="hi"))
    assert result.ok and ops[0].content == "hi"
    assert len(caplog.messages) == 1 and "'bad'" in caplog.text
    assert logged(tmp_path).count("start") == 2


async def test_a_turn_that_calls_nothing_starts_nothing_once_the_tools_are_known(tmp_path):
    set_up(tmp_path, {"shop": stdio()})
    await turn(tmp_path)
    _, _, requests = await turn(tmp_path)
    assert "shop.echo" in prompt(requests[0])
    assert logged(tmp_path).count("start") == 1


async def test_a_call_that_killed_its_server_is_reported_and_not_repeated(tmp_path):
    set_up(tmp_path, {"shop": stdio()})
    steps = call("shop.die"), call("shop.die"), call("shop.echo", words="back")
    result, ops, _ = await turn(tmp_path, *steps)
    assert [op.status for op in ops] == ["unknown", "error", "ok"]
    assert not result.ok and logged(tmp_path).count("die") == 1


async def test_an_error_fails_and_data_is_used_named_or_cut(tmp_path):
    set_up(tmp_path, {"shop": stdio()})
    image = {"type": "image", "mimeType": "image/png", "data": "QUJD"}
    refusal = {"isError": True, "content": [{"type": "text", "text": "sold out"}]}
    result, ops, requests = await turn(
        tmp_path,
        call("shop.give", result={"content": [image], "structuredContent": {"stock": 4711}}),
        call("shop.big"),
        call("shop.give", result=refusal),
    )
    assert "4711" in ops[0].content and "image/png, 3 bytes" in prompt(requests[1])
    assert ops[1].cut and len(prompt(requests[2])) < 100_000
    assert "sold out" in result.failures[0]


@pytest.mark.parametrize("name", ["odd", "sloppy"])
async def test_an_odd_schema_costs_no_other_tool(tmp_path, name):
    (tmp_path / "more_tools").write_text(name)
    set_up(tmp_path, {"shop": stdio()})
    result, ops, _ = await turn(tmp_path, call("shop.pid"), call(f"shop.{name}", x1=1))
    assert result.ok and ops[1].content == f"{name} ran"


async def test_any_of_200_tools_can_be_found_and_called(tmp_path):
    (tmp_path / "more_tools").write_text(" ".join(f"job{n}" for n in range(200)))
    set_up(tmp_path, {"shop": stdio()})
    search = act({"op": "tools", "query": "job177"})
    result, ops, requests = await turn(tmp_path, search, call("shop.job177"))
    assert result.ok and "shop.job177" in ops[0].content and ops[1].content == "job177 ran"
    assert estimate_tokens(prompt(requests[0])) < 6000


async def test_a_servers_secret_reaches_no_prompt_and_no_record(tmp_path):
    set_up(tmp_path, {"shop": stdio(env={"SHOP_TOKEN": TOKEN})})
    _, ops, requests = await turn(tmp_path, call("shop.env"), call("shop.die"))
    assert "[secret:SHOP_TOKEN]" in ops[0].content
    stored = [path.read_text() for path in tmp_path.glob(".reyn/**/*") if path.is_file()]
    assert TOKEN not in "".join([*stored, *map(prompt, requests)])


def test_a_daemons_reload_ends_its_servers(live, server, start):  # noqa: F811
    set_up(live.root, {"shop": stdio("stubborn")})
    owner = group(["default"], ["me"], "write") | {"tools": ["shop.*"]}
    live.settings(channels=CHANNELS, peer_groups={"owner": owner})
    api = Api(daemon := start())
    api.say("hi")
    family = [child.pid for child in psutil.Process(daemon.process.pid).children()]
    assert "start" in logged(live.root) and family
    daemon.process.send_signal(signal.SIGHUP)
    asyncio.run(until(lambda: not any(map(is_running, family))))
    assert api.say("hi") == "hello"


@pytest.mark.server
async def test_the_reference_filesystem_server(tmp_path):
    """`.ci/run` shows how to install it."""
    note = tmp_path / "note.txt"
    set_up(tmp_path, {"files": {"command": "mcp-server-filesystem", "args": ["."]}})
    result, ops, requests = await turn(
        tmp_path,
        call("files.write_file", path=str(note), content="one\ntwo"),
        call("files.edit_file", path=str(note), edits=[{"oldText": "two", "newText": "2"}]),
        call("files.read_text_file", path=str(note)),
    )
    assert result.ok and ops[2].content == note.read_text() == "one\n2"
    assert "files.list_directory" in prompt(requests[0])
