"""No server outlives the process, or the project, that started it."""

import asyncio
import os
import signal
import subprocess
import sys

import psutil
import pytest

from tests.support import CHECKOUT
from tests.toolbox.mcp_support import is_running, logged, open_servers, stdio, until

PROGRAM = """
import asyncio, sys
from pathlib import Path
from tests.toolbox.mcp_support import open_servers, stdio

async def main():
    servers = open_servers(Path(sys.argv[1]), shop=stdio("stubborn", "parent"))
    print(await servers.call("shop", "pid", {}), flush=True)
    await asyncio.get_running_loop().connect_read_pipe(asyncio.Protocol, sys.stdin)
    while not sys.stdin.closed:
        await asyncio.sleep(0.01)

try:
    asyncio.run(main())
except KeyboardInterrupt:
    pass
"""


async def leaves_nothing(root, ending):
    root.mkdir()
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    command = [sys.executable, "-c", PROGRAM, root]
    with subprocess.Popen(command, cwd=CHECKOUT, start_new_session=True, **pipes) as program:
        assert await asyncio.to_thread(program.stdout.readline)
        family = [child.pid for child in psutil.Process(program.pid).children(recursive=True)]
        assert len(family) == 3  # The server, its child and the watchdog.
        if ending:
            os.killpg(program.pid, ending)
        _, errors = await asyncio.to_thread(program.communicate, timeout=20)
    await until(lambda: not any(map(is_running, family)))
    assert errors == b""


async def test_exit_ctrl_c_and_kill_leave_no_server_however_stubborn(tmp_path):
    endings = (0, signal.SIGINT, signal.SIGKILL)
    await asyncio.gather(*(leaves_nothing(tmp_path / str(end), end) for end in endings))


async def test_closing_ends_a_stubborn_server_and_its_child_and_one_that_is_starting(tmp_path):
    before = set(psutil.Process().children(recursive=True))
    servers = open_servers(tmp_path, shop=stdio("stubborn", "parent"), slow=stdio("silent"))
    await servers.refresh("shop")
    starting = asyncio.create_task(servers.specs("slow"))
    await until(lambda: logged(tmp_path).count("start") == 2)
    family = [child.pid for child in set(psutil.Process().children(recursive=True)) - before]
    await servers.aclose()
    assert len(family) == 5 and not any(map(is_running, family))
    assert await starting == ()


@pytest.mark.parametrize("first_loop", ["ended", "left open"])
def test_servers_work_again_in_another_loop(tmp_path, first_loop):
    servers = open_servers(tmp_path, shop=stdio())
    with asyncio.Runner() as first:
        pid = first.run(servers.call("shop", "pid", {}))
        if first_loop == "ended":
            first.close()
        assert asyncio.run(servers.call("shop", "pid", {})) != pid
        asyncio.run(until(lambda: not is_running(pid)))
    asyncio.run(servers.aclose())


async def test_cached_tools_need_no_import_of_the_sdk(tmp_path):
    servers = open_servers(tmp_path, shop=stdio())
    await servers.refresh("shop")
    await servers.aclose()
    program = """
import asyncio, pathlib, sys
from tests.toolbox.mcp_support import open_servers, stdio
assert asyncio.run(open_servers(pathlib.Path(sys.argv[1]), shop=stdio()).specs("shop"))
assert "mcp" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program, tmp_path], cwd=CHECKOUT, check=True)
