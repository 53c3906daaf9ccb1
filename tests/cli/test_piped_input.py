import json
import subprocess
import sys

import pytest

from tests.support import cli

CHAT = [sys.executable, "-m", "router", "chat", "-m", "Summarise"]


def last_messages(server):
    return [request["messages"][-1]["content"] for request in server.requests]


def test_piped_text_is_part_of_the_first_message(live, server):
    done = cli(live.root, "chat", "-m", "Summarise", "-m", "Thanks", stdin="/quit\nClause 7\n")
    first, second = last_messages(server)
    assert done.returncode == 0
    assert first.endswith("/quit\nClause 7\n\nSummarise")
    assert "Clause" not in second


def test_a_redirected_file_is_read_in_its_encoding(live, server):
    live.write("a.txt", "Café clause".encode("utf-16"))
    with open(live.root / "a.txt") as file:
        subprocess.run(CHAT, cwd=live.root, stdin=file, check=True, timeout=30)
    assert "Café clause" in last_messages(server)[0]


def test_a_slow_command_is_waited_for(live, server):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as slow:
        options = {"cwd": live.root, "stdin": slow.stdout, "stderr": subprocess.PIPE}
        with subprocess.Popen(CHAT, **options) as chat:
            assert b"Waiting" in chat.stderr.readline()
            slow.stdin.write(b"Clause 7")
            slow.stdin.close()
            chat.wait(30)
    assert "Clause 7" in json.dumps(server.requests)


@pytest.mark.skipif(sys.platform != "linux", reason="only /proc tells who holds a pipe")
def test_a_pipe_that_the_caller_leaves_idle_is_not_waited_for(live):
    with subprocess.Popen(CHAT, cwd=live.root, stdin=subprocess.PIPE) as chat:
        assert chat.wait(30) == 0


@pytest.mark.parametrize("data", ["x" * 2_100_000, "text\0\0\1\2"], ids=["long", "binary"])
def test_input_that_cannot_be_sent_is_an_error(live, server, data):
    done = cli(live.root, "chat", "-m", "Summarise", stdin=data)
    assert (done.returncode, server.requests) == (1, [])
    assert "stdin" in done.stderr
