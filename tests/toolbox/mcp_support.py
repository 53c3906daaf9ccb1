"""What the MCP tests share."""

import asyncio
import json
import sys
from pathlib import Path

import psutil
import pytest

from router.secrets import Secrets
from router.toolbox.mcp.config import load_servers
from router.toolbox.mcp.servers import McpServers

SCRIPT = Path(__file__).with_name("mcp_server.py")
TOKEN = "tok-4f9a1c77e2b0"


def stdio(*quirks, **keys):
    """An entry of `.mcp.json` for the test server."""
    return {"command": sys.executable, "args": ["-S", str(SCRIPT), *quirks], **keys}


def open_servers(root, timeout=10, **entries):
    (root / ".mcp.json").write_text(json.dumps({"mcpServers": entries}))
    secrets = Secrets(root / ".env")
    configs = load_servers(root / ".mcp.json", secrets)
    return McpServers(configs, root, root / "cache", secrets, timeout)


def logged(root):
    """What the test servers in this folder were asked."""
    return (root / "log").read_text().splitlines() if (root / "log").exists() else []


def is_running(pid):
    try:
        return psutil.Process(int(pid)).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


async def until(condition):
    async with asyncio.timeout(10):
        while not condition():
            await asyncio.sleep(0.01)


async def until_offered(servers, name):
    async with asyncio.timeout(10):
        while name not in [spec.name for spec in await servers.specs(name.partition(".")[0])]:
            await asyncio.sleep(0.01)


@pytest.fixture(name="connect")
async def connect_fixture(tmp_path, monkeypatch):
    """Opens servers in `tmp_path`, as a new process would, and closes them after the test."""
    monkeypatch.setattr("router.toolbox.mcp.process.GRACE_SECONDS", 0.25)
    opened = []

    def connect(**entries):
        opened.append(open_servers(tmp_path, **entries))
        return opened[-1]

    yield connect
    await asyncio.gather(*(servers.aclose() for servers in opened))
