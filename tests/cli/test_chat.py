import json
import subprocess

import pytest

from router.testing import hand_over, op, remember, reply
from tests.support import http_error, reyn


def test_one_message_prints_the_reply_alone_and_narrates_on_stderr(served, server):
    server.answer(remember("Pet", "a cat"))
    done = served.reyn("chat", "-m", "I have a cat")
    assert (done.returncode, done.stdout) == (0, "Saved.\n")
    assert done.stderr == "· default saved “Pet”: a cat\n"


def test_piped_lines_are_messages_and_commands(served, server):
    served.agents("chef")
    lines = (
        "\ufeffone\r\n\n/agents\n/memory\n/new\n/attach chef\n/etc/hosts is what?\n/quit\nnever\n"
    )
    done = served.reyn("chat", stdin=lines)
    assert (done.returncode, done.stdout) == (0, "hello\nhello\n")
    assert "The chef role" in done.stderr
    assert "# Memory Index (agent: default)" in done.stderr
    first, second = (request["messages"] for request in server.requests)
    assert first[-1]["content"] == "one"
    assert [m["content"] for m in second[1:]] == ["/etc/hosts is what?"]
    assert "You are chef" in second[0]["content"]


def test_piped_lines_stop_at_a_command_that_fails(served, server):
    done = served.reyn("chat", stdin="/attach nobody\nfor nobody only\n")
    assert (done.returncode, server.requests) == (1, [])


def test_json_holds_the_whole_turn(served, server):
    served.agents("chef")
    server.answer(hand_over("chef"), reply("Soup\x9b"))
    done = served.reyn("chat", "--json", "-m", "dinner")
    result = json.loads(done.stdout)
    assert "\x9b" not in done.stdout
    assert (result["text"], result["route"]) == ("[chef] Soup\x9b", ["default", "chef"])
    assert result["usage"] == {"model_calls": 2, "input_tokens": 200, "output_tokens": 20}


@pytest.mark.parametrize(
    ("responses", "said"),
    [([http_error(401)], "HTTP 401"), ([reply("")], "no usable")],
)
def test_a_failure_exits_1_with_one_plain_line(served, server, responses, said):
    server.answer(*responses)
    done = served.reyn("chat", "-m", "hi")
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (1, "", 1)
    assert said in done.stderr


def test_a_failed_delegate_is_told_once_and_exits_1(served, server):
    served.agents("chef")
    server.answer(hand_over("chef"), http_error(401))
    done = served.reyn("chat", "-m", "hi")
    assert (done.returncode, (done.stdout + done.stderr).count("chef failed")) == (1, 1)


def test_escapes_and_markup_are_shown_as_text(served, server):
    server.answer(reply("\x1b[2J[/bold]\x07"))
    assert served.reyn("chat", "-m", "hi").stdout == "\\x1b[2J[/bold]\\x07\n"


@pytest.mark.parametrize("arguments", [["--help"], ["chat", "-m", "hi"]])
def test_litellm_is_not_imported(served, arguments):
    done = served.reyn(*arguments, python=["-X", "importtime"])
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert (done.returncode, "click" in imported) == (0, True)
    assert not {"litellm", "openai", "prompt_toolkit"} & imported


def test_chat_outside_a_project_creates_one_and_says_so(tmp_path):
    done = reyn("chat", cwd=tmp_path)
    assert f"Created a project in {tmp_path}" in done.stderr
    assert "For a stronger one" in done.stderr
    assert (tmp_path / ".reyn/agents/default/profile.yaml").exists()


def test_the_project_is_found_above_or_named_on_either_side_of_the_command(served, tmp_path):
    below = served.write("a/b/file", "").parent
    runs = [
        reyn("chat", "-m", "hi", cwd=below),
        reyn("--project", served.root, "chat", "-m", "hi", cwd=tmp_path),
        reyn("chat", "-m", "hi", "--project", served.root, cwd=tmp_path),
    ]
    assert [done.stdout for done in runs] == ["hello\n"] * 3


def test_git_sees_the_definitions_and_no_private_state(served, server):
    served.topology("all", "network", ["default"])
    served.write(".env", "A_KEY=secret")
    server.answer(remember("Pet", "a cat", layer="agent") | {"ops": [op("write", "a", content="")]})
    served.reyn("chat", "-m", "hi")
    subprocess.run(["git", "init", "-q"], cwd=served.root, check=True)
    seen = subprocess.check_output(["git", "ls-files", "-o", "--exclude-standard"], cwd=served.root)
    assert seen.decode().split() == [
        ".gitignore",
        ".reyn/.gitignore",
        ".reyn/agents/default/profile.yaml",
        ".reyn/topologies/all.yaml",
        "reyn.yaml",
    ]
