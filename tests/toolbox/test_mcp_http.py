"""Servers over streamable HTTP, on the loopback interface."""

import json
import logging
import socket
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from router.errors import ConfigError, ToolError, ToolFaultError
from tests.toolbox.mcp_server import Server
from tests.toolbox.mcp_support import (
    SCRIPT,
    TOKEN,
    connect_fixture,  # noqa: F401
    logged,
    until_offered,
)


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        site = self.server
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        tool = request.get("params", {}).get("name")
        if self.headers["Authorization"] != f"Bearer {TOKEN}":
            self.reply(401)
        elif self.headers["Mcp-Session-Id"] not in (None, site.session):
            self.reply(site.status_when_expired)
        elif tool == "die":
            site.mcp.note(tool)
            if status := request["params"]["arguments"]["status"]:
                self.reply(status)
        elif answer := site.mcp.answer(request):
            self.reply(200, f"event: message\ndata: {json.dumps(answer)}\n\n")
        else:
            self.reply(202)

    def do_GET(self):
        self.reply(405)

    def do_DELETE(self):
        self.server.mcp.note("delete")
        self.reply(200)

    def reply(self, status, body=""):
        self.send_response(status)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Mcp-Session-Id", self.server.session)
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *arguments):
        pass


@pytest.fixture
def site(tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as site:
        site.mcp, site.session = Server([], tmp_path), "first"
        site.entry = {
            "url": f"http://127.0.0.1:{site.server_port}/mcp?key={TOKEN}",
            "headers": {"Authorization": f"Bearer {TOKEN}"},
        }
        threading.Thread(target=site.serve_forever, args=[0.01]).start()
        yield site
        site.shutdown()


@pytest.mark.parametrize("revision", ["legacy", "modern"])
async def test_each_revision_works_and_logs_no_secret(site, connect, tmp_path, caplog, revision):
    caplog.set_level(logging.DEBUG)
    site.mcp.quirks = [revision]
    servers = connect(shop=site.entry)
    assert await servers.call("shop", "echo", {"words": "hi"}) == "hi"
    with pytest.raises(ToolError, match=r"^no such order$"):
        await servers.call("shop", "fail", {"words": "no such order"})
    await servers.aclose()
    assert ("delete" in logged(tmp_path)) == (revision == "legacy")
    assert caplog.text and TOKEN not in caplog.text


async def test_a_large_event_is_read(site, connect):
    assert len(await connect(shop=site.entry).call("shop", "big", {})) == 10_000_000


async def test_a_refused_token_is_explained(site, connect):
    with pytest.raises(ConfigError, match="HTTP 401; check the token") as caught:
        await connect(shop=site.entry | {"headers": {}}).refresh("shop")
    assert TOKEN not in str(caught.value)


@pytest.mark.parametrize("status", [404, 400])
async def test_an_expired_session_is_replaced(site, connect, tmp_path, status):
    servers = connect(shop=site.entry)
    await servers.refresh("shop")
    site.session, site.status_when_expired = "second", status
    assert await servers.call("shop", "echo", {"words": "hi"}) == "hi"
    assert (logged(tmp_path).count("initialize"), logged(tmp_path).count("echo")) == (2, 1)


@pytest.mark.parametrize(("status", "outcome"), [(0, "unknown"), (504, "unknown"), (429, "error")])
async def test_a_broken_call_is_not_repeated(site, connect, tmp_path, status, outcome):
    servers = connect(shop=site.entry)
    with pytest.raises(ToolFaultError) as caught:
        await servers.call("shop", "die", {"status": status})
    assert caught.value.status == outcome
    assert await servers.call("shop", "echo", {"words": "hi"}) == "hi"
    assert logged(tmp_path).count("die") == 1


async def test_a_call_to_a_server_that_has_gone_did_not_happen(site, connect):
    servers = connect(shop=site.entry)
    await servers.refresh("shop")
    site.shutdown()
    site.server_close()
    with pytest.raises(ToolFaultError, match="cannot start") as caught:
        await servers.call("shop", "echo", {})
    assert caught.value.status == "error"


async def test_a_server_on_the_sdk_tells_of_new_tools_in_the_new_revision(connect):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        command = [sys.executable, SCRIPT.with_name("mcp_sdk_server.py"), str(listener.fileno())]
        with subprocess.Popen(command, pass_fds=[listener.fileno()]) as process:
            try:
                url = f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
                servers = connect(shop={"url": url}, timeout=30)
                assert await servers.call("shop", "add", {"a": 1, "b": 2}) == "3"
                assert await servers.call("shop", "grow", {}) == "2026-07-28"
                await until_offered(servers, "shop.grown")
            finally:
                process.kill()
