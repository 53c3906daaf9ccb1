"""Servers over stdio: their tools, the cache of those, and calls that go wrong."""

import asyncio
import json
import os
import shutil
import signal
import sys

import pytest

from router.errors import ConfigError, ToolError, ToolFaultError
from tests.toolbox.mcp_server import TOOLS
from tests.toolbox.mcp_support import (
    SCRIPT,
    TOKEN,
    connect_fixture,  # noqa: F401
    is_running,
    logged,
    stdio,
    until,
    until_offered,
)

WITH_TOKEN = {"SHOP_TOKEN": TOKEN}


@pytest.fixture
def no_waits(monkeypatch):
    monkeypatch.setattr("router.toolbox.mcp.server.LOOK_SECONDS", 0)


@pytest.mark.parametrize("revision", ["ancient", "legacy", "modern"])
async def test_each_revision_lists_and_calls(connect, revision):
    servers = connect(shop=stdio(revision))
    assert [spec.name for spec in await servers.specs("shop")] == [f"shop.{n}" for n in TOOLS]
    assert await servers.call("shop", "echo", {"words": "héllo\u2028"}) == "héllo\u2028"


async def test_a_call_is_one_request(connect, tmp_path):
    servers = connect(shop=stdio())
    await asyncio.gather(servers.specs("shop"), servers.call("shop", "echo", {}))
    await servers.call("shop", "echo", {})
    opening = ["start", "initialize", "notifications/initialized", "tools/list"]
    assert logged(tmp_path) == [*opening, "echo", "echo"]


@pytest.mark.parametrize("quirk", ["plain", "endless"])
async def test_every_page_of_tools_is_read(connect, tmp_path, quirk):
    (tmp_path / "more_tools").write_text(" ".join(f"t{n}" for n in range(200)))
    assert len(await connect(shop=stdio(quirk)).specs("shop")) == len(TOOLS) + 200


async def test_a_tool_with_an_empty_schema_does_not_cost_the_others(connect, tmp_path):
    (tmp_path / "more_tools").write_text("sloppy")
    specs = await connect(shop=stdio()).refresh("shop")
    assert (specs[-1].name, specs[-1].parameters) == ("shop.sloppy", {"type": "object"})


async def test_a_tool_that_runs_only_as_a_task_is_not_offered(connect, tmp_path):
    (tmp_path / "more_tools").write_text("task")
    assert len(await connect(shop=stdio()).refresh("shop")) == len(TOOLS)


async def test_a_server_may_have_no_tools(connect):
    assert await connect(shop=stdio("no-tools")).refresh("shop") == ()


async def test_only_the_owner_can_say_that_a_tool_is_read_only(connect):
    specs = await connect(shop=stdio(readOnlyTools=["e*", "shop.pid"])).specs("shop")
    assert [spec.name for spec in specs if spec.read_only] == ["shop.echo", "shop.pid", "shop.env"]
    assert {spec.hints for spec in specs} == {("read-only",)}
    assert not any(spec.read_only for spec in await connect(shop=stdio()).specs("shop"))


async def test_a_server_gets_its_own_variables_and_folder(connect, tmp_path):
    os.environ["OPENAI_API_KEY"] = "sk-of-the-project"
    (tmp_path / "data").mkdir()
    (tmp_path / "python").symlink_to(sys.executable)
    servers = connect(shop=stdio(command="./python", cwd="data", env={"MODE": "a.b"}))
    seen = json.loads(await servers.call("shop", "env", {}))
    assert (seen["cwd"], seen["MODE"]) == (str(tmp_path.resolve() / "data"), "a.b")
    assert "PATH" in seen and "OPENAI_API_KEY" not in seen


async def test_cached_tools_start_no_server_and_hold_no_secret(connect, tmp_path, no_waits):
    first = await connect(shop=stdio(env=WITH_TOKEN)).specs("shop")
    servers = connect(shop=stdio(env=WITH_TOKEN))
    cached = await servers.specs("shop")
    assert cached == first and cached is await servers.specs("shop")
    assert logged(tmp_path).count("start") == 1
    (file,) = (tmp_path / "cache").iterdir()
    assert TOKEN not in file.read_text() and "[secret:SHOP_TOKEN]" in file.read_text()
    await servers.call("shop", "echo", {})
    assert cached is await servers.specs("shop")


@pytest.mark.parametrize("cause", ["call", "refresh", "script", "entry", "damage", "age"])
async def test_a_stale_list_is_replaced(connect, tmp_path, monkeypatch, no_waits, cause):
    script = tmp_path / "server.py"
    shutil.copy(SCRIPT, script)
    entry = stdio(args=["-S", "server.py"])
    await connect(shop=entry).specs("shop")
    (tmp_path / "more_tools").write_text("new")
    servers = connect(shop=entry | ({"env": {"MODE": "2"}} if cause == "entry" else {}))
    if cause == "call":
        await servers.call("shop", "echo", {})
    elif cause == "refresh":
        assert len(await servers.specs("shop")) == len(TOOLS)
        await connect(shop=entry).refresh("shop")
    elif cause == "script":
        script.write_text(script.read_text() + "\n")
    elif cause == "damage":
        next((tmp_path / "cache").iterdir()).write_text('{"key": ')
    elif cause == "age":
        monkeypatch.setattr("router.toolbox.mcp.cache.MAX_AGE_SECONDS", 0)
        assert len(await servers.specs("shop")) == len(TOOLS)
        await until_offered(servers, "shop.new")
    assert (await servers.specs("shop"))[-1].name == "shop.new"


async def test_tools_that_a_call_adds_are_there_when_it_returns(connect):
    servers = connect(shop=stdio())
    await servers.call("shop", "grow", {})
    assert (await servers.specs("shop"))[-1].name == "shop.grown"


async def test_a_server_that_cannot_start_is_one_warning(connect, tmp_path, caplog, no_waits):
    servers = connect(shop=stdio("broken", env=WITH_TOKEN))
    assert await asyncio.gather(servers.specs("shop"), servers.specs("shop")) == [(), ()]
    assert await servers.specs("shop") == ()
    await asyncio.sleep(0.1)
    assert logged(tmp_path) == ["start"]
    (warning,) = caplog.messages
    assert "'shop'" in warning and "noise" not in warning

    with pytest.raises(ConfigError, match=r"(?s)status 1.*no database at \[secret:") as caught:
        await servers.refresh("shop")
    assert len(str(caught.value)) < 2500
    with pytest.raises(ToolFaultError, match="cannot start") as caught:
        await servers.call("shop", "echo", {})
    assert caught.value.status == "error"


async def test_a_mended_server_is_found_with_no_turn_waiting(
    connect, tmp_path, monkeypatch, no_waits
):
    monkeypatch.setattr("router.toolbox.mcp.server.BACKOFF_SECONDS", 0)
    (tmp_path / "broken").touch()
    servers = connect(shop=stdio())
    assert await servers.specs("shop") == ()
    (tmp_path / "broken").unlink()
    assert await servers.specs("shop") == ()
    await until_offered(servers, "shop.echo")


async def test_a_silent_server_holds_a_turn_only_briefly(connect, monkeypatch, caplog):
    monkeypatch.setattr("router.toolbox.mcp.server.TURN_WAITS_SECONDS", 0.05)
    monkeypatch.setattr("router.toolbox.mcp.connection.MIN_START_SECONDS", 0.2)
    servers = connect(shop=stdio("silent"), timeout=0.1)
    assert await servers.specs("shop") == ()
    assert "still starting" in caplog.text
    with pytest.raises(ConfigError, match=r"no answer in 0\.2 s"):
        await servers.refresh("shop")


@pytest.mark.parametrize(
    ("name", "entry", "cause"),
    [
        ("shop", {"command": "no-such-program"}, "no-such-program: No such file"),
        ("shop", stdio(cwd="nowhere"), "nowhere: No such file"),
        ("shop", stdio("${NOT_SET}"), "NOT_SET is not set"),
        ("shoq", stdio(), "did you mean 'shop'"),
    ],
)
async def test_the_cause_of_a_failure_to_start_is_named(connect, caplog, name, entry, cause):
    servers = connect(shop=entry)
    assert await servers.specs(name) == ()
    assert cause in caplog.text
    with pytest.raises(ToolFaultError, match=cause):
        await servers.call(name, "echo", {})


async def test_a_missing_extra_is_named(connect, monkeypatch):
    monkeypatch.setitem(sys.modules, "mcp", None)
    monkeypatch.delitem(sys.modules, "router.toolbox.mcp.connection", raising=False)
    with pytest.raises(ConfigError, match="needs the extra `mcp`"):
        await connect(shop=stdio()).refresh("shop")


async def test_the_servers_own_errors_are_plain_failures(connect):
    servers = connect(shop=stdio(env=WITH_TOKEN))
    result = {"isError": True, "content": [{"type": "text", "text": f"no {TOKEN}"}]}
    for tool, arguments in (("give", {"result": result}), ("fail", {"words": f"no {TOKEN}"})):
        with pytest.raises(ToolError, match=r"^no \[secret:SHOP_TOKEN\]$") as caught:
            await servers.call("shop", tool, arguments)
        assert (type(caught.value), caught.value.status) == (ToolError, "error")


async def test_a_malformed_result_may_have_happened(connect):
    with pytest.raises(ToolFaultError, match="not valid MCP: content") as caught:
        await connect(shop=stdio()).call("shop", "give", {"result": {"content": 7}})
    assert caught.value.status == "unknown"


async def test_a_server_that_died_between_calls_is_started_again(connect):
    servers = connect(shop=stdio())
    pid = await servers.call("shop", "pid", {})
    os.kill(int(pid), signal.SIGKILL)
    os.waitid(os.P_PID, int(pid), os.WEXITED | os.WNOWAIT)  # The loop has not yet seen it die.
    assert await servers.call("shop", "pid", {}) != pid


@pytest.mark.parametrize("quirk", ["plain", "parent"])
async def test_a_call_during_which_the_server_dies_is_not_repeated(connect, tmp_path, quirk):
    servers = connect(shop=stdio(quirk, env=WITH_TOKEN))
    with pytest.raises(ToolFaultError, match=r"out of memory \[secret:") as caught:
        await servers.call("shop", "die", {})
    assert caught.value.status == "unknown"
    assert await servers.call("shop", "echo", {"words": "back"}) == "back"
    assert logged(tmp_path).count("die") == 1


@pytest.mark.parametrize("tool", ["never", "sleep"])
async def test_after_a_time_out_only_a_stuck_server_is_replaced(
    connect, tmp_path, monkeypatch, tool
):
    monkeypatch.setattr("router.toolbox.mcp.connection.PROMPT_SECONDS", 0.4)
    servers = connect(shop=stdio(timeoutSeconds=0.4))
    pid = await servers.call("shop", "pid", {})
    with pytest.raises(ToolError, match=r"no answer in 0\.4 s") as caught:
        await servers.call("shop", tool, {"seconds": 60})
    assert caught.value.status == "unknown"
    assert (await servers.call("shop", "pid", {}) == pid) == (tool == "never")
    assert logged(tmp_path).count(tool) == 1
    await servers.aclose()
    assert not is_running(pid)


async def test_calls_run_together_and_one_may_be_cancelled(connect, tmp_path):
    servers = connect(shop=stdio())
    starter = asyncio.create_task(servers.call("shop", "never", {}))
    waiter = asyncio.create_task(servers.call("shop", "never", {}))
    await until(lambda: logged(tmp_path))
    starter.cancel()
    calls = [servers.call("shop", "echo", {"words": n}) for n in range(20)]
    assert await asyncio.gather(*calls) == [str(n) for n in range(20)]
    waiter.cancel()
    await until(lambda: "notifications/cancelled" in logged(tmp_path))
    await servers.call("shop", "echo", {})
    assert logged(tmp_path).count("start") == 1


async def test_closing_fails_a_running_call(connect, tmp_path, monkeypatch):
    monkeypatch.setattr("router.toolbox.mcp.process.GRACE_SECONDS", 5)
    servers = connect(shop=stdio())
    call = asyncio.create_task(servers.call("shop", "never", {}))
    await until(lambda: "never" in logged(tmp_path))
    await servers.aclose()
    with pytest.raises(ToolFaultError) as caught:
        await call
    assert caught.value.status == "unknown" and logged(tmp_path)[-1] == "end"


async def test_noise_from_a_server_neither_shows_nor_blocks(connect, capfd, caplog):
    assert await connect(shop=stdio()).call("shop", "shout", {}) == "half of a pair: ?"
    assert capfd.readouterr() == ("", "") and not caplog.records


async def test_ten_megabytes_pass_each_way(connect):
    servers = connect(shop=stdio())
    big = await servers.call("shop", "big", {})
    assert len(big) == 10_000_000
    assert await servers.call("shop", "echo", {"words": big}) == big
