"""A project's tools in the daemon: those that block or hang, and those that a reload changes."""

import json
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.daemon.conftest import eventually
from tests.daemon.shop import TOOLS, refund, refunds, release, until_blocked, use
from tests.daemon.test_approvals import answer, pending, reload, request, shop  # noqa: F401
from tests.daemon.test_http import Api

SERVER = """
import os, pathlib, sys
from mcp.server import MCPServer

server = MCPServer("till")

@server.tool()
def edition() -> str:
    pathlib.Path(sys.argv[1]).write_text(str(os.getpid()))
    return "served"

server.run()
"""


@pytest.mark.parametrize("tool", ["blocks", "blocks_its_loop", "blocks_a_pool"])
def test_a_tool_that_hangs_stalls_nobody_and_the_daemon_still_exits(live, server, start, tool):
    live.settings(daemon={"drain_seconds": 0.1})
    api = Api(start())
    with ThreadPoolExecutor() as pool:
        pool.submit(api.say, use(tool), timeout=20)
        until_blocked(live)
        assert request(api, "GET", "/health")[0] == 200
        assert api.say(use("version"), timeout=5) == "Done."
        api.daemon.process.terminate()
        assert api.daemon.process.wait(10) == 0


def test_a_reload_takes_up_a_changed_module(live, server, start):
    (api := Api(start())).say(use("version"))
    assert "first edition" in json.dumps(server.requests[-1])
    live.write("tools/shop.py", TOOLS.replace("first edition", "second edition"))
    reload(api)
    api.say(use("version"))
    assert "second edition" in json.dumps(server.requests[-1])


def test_a_reload_replaces_servers_once_the_turns_that_went_on_have_ended(live, server, start):
    def serve(name):
        till = {"command": sys.executable, "args": ["-c", SERVER, str(live.root / name)]}
        live.write(".mcp.json", json.dumps({"mcpServers": {"till": till}}))

    def process(name):
        api.say(use("till.edition"))
        return int(Path(live.root, name).read_text())

    def is_running(pid):
        try:
            os.kill(pid, 0)
        except ProcessLookupError:
            return False
        return True

    live.agent("default", tools=["*"], auto_approve=["till.*"])
    serve("old")
    api = Api(start())
    old = process("old")
    with ThreadPoolExecutor() as pool:
        answered = pool.submit(answer, api, pending(api, refund("slow")))
        until_blocked(live)
        serve("new")
        reload(api)
        new = process("new")
        was_running = is_running(old)
        release(live)
    assert (was_running, answered.result()[0], refunds(live)) == (True, 200, ["slow"])
    eventually(lambda: not is_running(old))
    api.daemon.process.terminate()
    assert (api.daemon.process.wait(30), is_running(new)) == (0, False)
