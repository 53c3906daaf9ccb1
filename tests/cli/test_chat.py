import json
import subprocess

import pytest

from router.testing import hand_over, op, remember, reply
from tests.support import cli, http_error, printed


def test_one_message_prints_the_reply_alone_and_narrates_on_stderr(live, server):
    server.answer(remember("Pet", "a cat"))
    done = cli(live.root, "chat", "-m", "I have a cat")
    assert (done.returncode, done.stdout) == (0, "Saved.\n")
    assert done.stderr == "· default saved “Pet”: a cat\n"


def test_piped_lines_are_messages_and_commands(live, server):
    live.agent("chef", role="The chef role")
    lines = (
        "\ufeffone\r\n\n/agents\n/memory\n/new\n/attach chef\n/etc/hosts is what?\n/quit\nnever\n"
    )
    done = cli(live.root, "chat", stdin=lines)
    assert (done.returncode, done.stdout) == (0, "hello\nhello\n")
    assert "The chef role" in done.stderr
    assert "# Memory Index (agent: default)" in done.stderr
    first, second = (request["messages"] for request in server.requests)
    assert first[-1]["content"] == "one"
    assert [m["content"] for m in second[1:]] == ["/etc/hosts is what?"]
    assert "You are chef" in second[0]["content"]


def test_piped_lines_stop_at_a_command_that_fails(live, server):
    done = cli(live.root, "chat", stdin="/attach nobody\nfor nobody only\n")
    assert (done.returncode, server.requests) == (1, [])


def test_json_holds_the_whole_turn(live, server):
    live.agent("chef")
    server.answer(hand_over("chef"), reply("Soup\x9b"))
    done = cli(live.root, "chat", "--json", "-m", "dinner")
    result = json.loads(done.stdout)
    assert "\x9b" not in done.stdout
    assert (result["text"], result["route"]) == ("[chef] Soup\x9b", ["default", "chef"])
    assert result["usage"] == {"model_calls": 2, "input_tokens": 200, "output_tokens": 20}


@pytest.mark.parametrize(
    ("responses", "said"),
    [([http_error(401)], "HTTP 401"), ([reply("")], "no usable")],
)
def test_a_failure_exits_1_with_one_plain_line(live, server, responses, said):
    server.answer(*responses)
    done = cli(live.root, "chat", "-m", "hi")
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (1, "", 1)
    assert said in done.stderr


def test_a_failed_delegate_is_told_once_and_exits_1(live, server):
    live.agent("chef")
    server.answer(hand_over("chef"), http_error(401))
    done = cli(live.root, "chat", "-m", "hi")
    assert (done.returncode, (done.stdout + done.stderr).count("chef failed")) == (1, 1)


def test_escapes_and_markup_are_shown_as_text(live, server):
    server.answer(reply("\x1b[2J[/bold]\x07"))
    assert cli(live.root, "chat", "-m", "hi").stdout == "\\x1b[2J[/bold]\\x07\n"


@pytest.mark.parametrize("arguments", [["--help"], ["chat", "-m", "hi"]])
def test_litellm_is_not_imported(live, arguments):
    done = cli(live.root, *arguments, python=["-X", "importtime"])
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert (done.returncode, "router" in imported) == (0, True)
    assert not {"litellm", "openai", "prompt_toolkit"} & imported


def test_chat_outside_a_project_creates_one_and_says_so(tmp_path):
    done = cli(tmp_path, "chat")
    assert f"Created a project in {tmp_path}" in done.stderr
    assert "For a stronger one" in done.stderr
    assert (tmp_path / ".reyn/agents/default/profile.yaml").exists()


def test_the_project_is_found_above_or_named_on_either_side_of_the_command(live, tmp_path):
    (below := live.root / "a/b").mkdir(parents=True)
    runs = [
        cli(below, "chat", "-m", "hi"),
        cli(tmp_path, "--project", live.root, "chat", "-m", "hi"),
        cli(tmp_path, "chat", "-m", "hi", "--project", live.root),
    ]
    assert [done.stdout for done in runs] == ["hello\n"] * 3


def test_git_sees_the_definitions_and_no_private_state(live, server):
    (live.root / "reyn.yaml").unlink()
    printed(live, "init", "--model", "test", "--api-base", server.url)
    live.topology("all", "network", ["default"])
    live.write(".env", "A_KEY=secret")
    server.answer(remember("Pet", "a cat", layer="agent") | {"ops": [op("write", "a", content="")]})
    cli(live.root, "chat", "-m", "hi")
    subprocess.run(["git", "init", "-q"], cwd=live.root, check=True)
    seen = subprocess.check_output(["git", "ls-files", "-o", "--exclude-standard"], cwd=live.root)
    assert seen.decode().split() == [
        ".gitignore",
        ".reyn/.gitignore",
        ".reyn/agents/default/profile.yaml",
        ".reyn/topologies/all.yaml",
        "reyn.yaml",
    ]
