import re
import sys

import pexpect
import pytest

from router.testing import reply

ESCAPES = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")


@pytest.fixture
def terminal(live, monkeypatch):
    live.agent("billing")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("PROMPT_TOOLKIT_NO_CPR", "1")
    command, size = ["-m", "router", "chat"], (50, 80)
    with pexpect.spawn(
        sys.executable, command, cwd=live.root, encoding="utf-8", dimensions=size
    ) as child:
        child.expect_exact("default>")
        yield child


def test_tab_completes_a_command_and_then_an_agents_name(terminal):
    for typed, completed in (("/att", "ach"), (" bil", "ling")):
        terminal.send(typed)
        terminal.expect_exact(typed.strip())
        terminal.send("\t")
        terminal.expect_exact(completed, timeout=10)
    terminal.send("\r")
    terminal.expect_exact("Now talking to billing.")
    terminal.expect_exact("billing>")


def test_markdown_keeps_line_breaks_underscores_references_and_code(terminal, server):
    prose = ["First line", "second line", "", "See __init__.py", "", "[1]: x"]
    code = ["def __call__(a: List<int>):", "    return a[1]: **b**"]
    server.answer(reply("\n".join([*prose, "", "```", *code, "```", "", "The end"])))
    terminal.send("show\r")
    terminal.expect_exact("The end")
    drawn = terminal.before
    terminal.expect_exact("default>")
    # The reply is drawn as it streams, and then once more for good.
    drawn = ESCAPES.sub("", drawn + terminal.before)
    lines = [line.rstrip() for line in drawn[drawn.rindex("First line") :].splitlines()]
    assert lines[: len(prose)] == prose
    assert [line[1:] for line in lines[len(prose) :] if line.startswith(" ")] == code
