import sys
import threading

import pexpect
import pytest

from router.testing import op, remember, reply


@pytest.fixture
def terminal(live, monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("PROMPT_TOOLKIT_NO_CPR", "1")
    command = ["-m", "router", "chat"]
    with pexpect.spawn(sys.executable, command, cwd=live.root, encoding="utf-8") as child:
        child.expect_exact("default>")
        yield child


def test_replies_render_as_markdown_and_escapes_stay_text(terminal, server):
    server.answer(reply("**bold** [/bold] List<int> \x1b[2J end"), remember("Pet", "a cat"))
    terminal.send("one\ntwo\r")
    terminal.expect_exact("\x1b[1mbold\x1b[0m [/bold] List<int> \\x1b[2J end")
    terminal.expect_exact("default>")
    assert server.requests[0]["messages"][-1]["content"] == "one\ntwo"
    terminal.send("cat\r")
    terminal.expect_exact("default saved “Pet”: a cat")
    terminal.expect_exact("default>")
    terminal.send("/quit\r")
    terminal.expect(pexpect.EOF)
    assert terminal.wait() == 0


def test_messages_typed_during_a_turn_are_sent_after_it(terminal, server):
    asked, typed = threading.Event(), threading.Event()

    def slowly(handler):
        asked.set()
        typed.wait(30)
        handler.complete('{"intent": "reply", "reply_text": "first"}')

    server.answer(slowly, reply("next"))
    terminal.send("slow\r")
    assert asked.wait(30)
    terminal.send("second\r\x1b[200~pasted\rlines\x1b[201~\r/quit\r")
    typed.set()
    terminal.expect(pexpect.EOF)
    sent = [request["messages"][-1]["content"] for request in server.requests]
    assert sent == ["slow", "second", "pasted\nlines"]


def test_ctrl_c_cancels_the_turn_and_not_the_chat(terminal, server):
    asked, finished = threading.Event(), threading.Event()
    server.answer(lambda _: (asked.set(), finished.wait(30)), reply("still here"))
    terminal.send("slow\r")
    assert asked.wait(30)
    terminal.sendintr()
    terminal.expect_exact("Cancelled.")
    terminal.expect_exact("default>")
    terminal.send("again\r")
    terminal.expect_exact("still here")
    finished.set()


def test_a_write_outside_the_workspace_asks_first(terminal, live, server):
    live.agent("default", workspace={"path": "code"})
    server.answer(
        *(reply("Done", ops=[op("write", name, content="x")]) for name in "ab"), reply("No")
    )
    for answer, shown in (("y", "default wrote a"), ("", "declined")):
        terminal.send("write\r")
        terminal.expect_exact(f"default wants to write {live.root}/code/")
        terminal.expect_exact("Allow it?")
        terminal.send(f"{answer}\r")
        terminal.expect_exact(shown)
        terminal.expect_exact("default>")
    assert [path.name for path in (live.root / "code").iterdir()] == ["a"]
