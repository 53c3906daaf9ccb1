"""Runs pytest as a user would, in a project of its own."""

import os
import subprocess
import sys

import pytest

from router.testing import call, remember, reply
from tests.support import cli, read
from tests.testing.shop import SHOP

RECORDED = """
import pytest

@pytest.mark.parametrize("text", ["Hi there", "hi/there"])
def test_greets(reyn_project, text):
    reyn_project.cassette()
    assert reyn_project.send(text).text == "hello"
"""


@pytest.fixture
def run(live):
    def pytest_in_project(*arguments, python=()):
        command = [sys.executable, *python, "-m", "pytest", "-q", "-p", "router.testing.plugin"]
        environment = {**os.environ, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
        done = subprocess.run(
            [*command, *arguments], cwd=live.root, env=environment, capture_output=True, text=True
        )
        return done.stdout + done.stderr

    return pytest_in_project


def test_record_replay_break_and_refresh(live, server, run):
    live.write("tests/test_chat.py", RECORDED)
    assert "does not exist. To record it: pytest" in run()
    assert not server.requests
    assert run("--reyn-record=changed").count("recorded: ") == len(server.requests) == 2
    assert "2 passed" in run("-p", "xdist", "-n2")

    live.write("REYN.md", "Be kind.")
    broken = run()
    assert all(part in broken for part in ("2 failed", "+ Be kind.", "recording: REYN.md"))
    assert "asyncio" not in broken

    files = {path: path.read_text() for path in live.root.rglob("cassettes/*/*.yaml")}
    server.answer(reply("not what the test wants"))
    assert "2 failed" in run("--reyn-record=all")
    assert {path: path.read_text() for path in files} == files


def test_unused_cassettes_are_reported_only_by_a_whole_run(live, run):
    live.write("tests/test_chat.py", RECORDED)
    live.write("tests/test_gone.py", RECORDED)
    run("--reyn-record=all")
    (live.root / "tests/test_gone.py").unlink()
    live.write("tests/test_chat.py", RECORDED.replace(', "hi/there"', ""))
    live.write("tests/cassettes/test_chat/of_another_tool.yaml", "interactions: []")
    assert run("-p", "xdist", "-n2").count("unused: ") == 3
    assert "unused" not in run("-k", "greets")


def test_a_recorded_chat_is_collected(live, server, run):
    cli(live.root, "chat", "--record", "cassettes/hello.yaml", "-m", "hi")
    assert "1 passed" in run()
    live.write(".reyn/agents/default/IDENTITY.md", "A pirate")
    assert "reyn cassette refresh cassettes/hello.yaml" in run()
    server.answer(remember("Ship", "a sloop"))
    assert "the decisions changed" in run("--reyn-record=changed")
    for damaged in (read(live, "cassettes/hello.yaml").partition("\n")[2], ""):
        live.write("cassettes/hello.yaml", damaged)
        assert "not a cassette" in run()


def test_a_blank_project_records_with_your_model_unless_a_subtest_fails(live, server, run):
    code = "def test_a(reyn, subtests):\n    reyn.cassette()\n    reyn.send('hi')\n"
    live.write("test_a.py", f"{code}    with subtests.test():\n        assert False")
    run("--reyn-record=all")
    assert (len(server.requests), (live.root / "cassettes").exists()) == (1, False)
    live.write("test_a.py", code)
    assert "recorded: " in run("--reyn-record=all")
    overwriting = cli(live.root, "chat", "--record", "cassettes/test_a/test_a.yaml", "-m", "hi")
    assert "cassette of a test" in overwriting.stderr


def test_an_unused_step_fails_the_test_itself_and_async_needs_no_other_plugin(live, run):
    code = "async def test_a(reyn):\n    reyn.script('one', 'two')\n    await reyn.asend('hi')"
    live.write("test_a.py", code)
    said = run()
    assert "unused step for default in phase classify: 'two'" in said
    assert "1 failed in" in said


def test_a_project_that_does_not_use_the_plugin_imports_no_more_of_the_router(live, run):
    code = "import sys\ndef test_a():\n    print(sorted(m for m in sys.modules if 'router' in m))"
    live.write("test_a.py", code)
    assert "['router', 'router.replay', 'router.testing', 'router.testing.plugin']" in run("-s")


WITH_A_TOOL = """
def test_order(reyn):
    reyn.agent("default", tools=["order"])
    reyn.tool("order", lambda number: "shipped", read_only=True)
    reyn.cassette()
    assert reyn.send("Where is it?").ok
    assert reyn.calls == [("order", {"number": 7})]
"""


def test_a_blank_project_borrows_models_but_no_tools(live, server, run):
    live.write("tools/shop.py", SHOP)
    live.write("tests/test_order.py", WITH_A_TOOL)
    server.answer(call("order", number=7), reply("Shipped."))
    assert "1 passed" in run("--reyn-record=changed")
    assert "1 passed" in run()
    assert not (live.root / "imported").exists()
