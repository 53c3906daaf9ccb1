import json
import os
import re
import shutil
import signal
import subprocess
import sys
import threading
import time
from datetime import date
from functools import partial
from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from router.errors import ConfigError
from router.models.base import Message
from router.replay import cassette
from router.replay.cassette import Call, Cassette, Turn
from router.testing import MismatchError, Sandbox, act, hand_over, op, remember, reply
from tests.support import CHECKOUT, cli, http_error, invoke, printed, read, write_phase

KEY = "sk-live-0123456789abcdef"


def record(sandbox, *messages, options=()):
    file = sandbox.root / "cassettes/chat.yaml"
    printed(sandbox, "chat", "--record", file, *options, *(f"--message={m}" for m in messages))
    return file


def outcome(command, file, sandbox, *options):
    """What `reyn cassette` says of the file, in the sandbox's project or else in none."""
    project = ("--project", sandbox.root) if sandbox else ()
    stdout, failure = invoke("cassette", command, file, "--json", *project, *options)
    (result,) = json.loads(stdout)
    assert result["ok"] == (failure is None)
    return result["ok"], result["summary"]


def refusal(*arguments):
    ok, summary = outcome(*arguments)
    assert not ok, summary
    return summary


def verify(file, sandbox):
    assert outcome("verify", file, sandbox) == (True, "ok")


def turns(file):
    return yaml.safe_load(file.read_text())["turns"]


def calls(file):
    return [call for turn in turns(file) for call in turn["calls"]]


def edit(file, old, new):
    text = file.read_text()
    assert old in text
    file.write_text(text.replace(old, new))


@pytest.fixture
def recorded(live, server):
    live.agent("chef", role="Cooks")
    live.remember("Diet", "No nuts")
    write = act(op("write", "a.txt", content="soup"))
    server.answer(remember("Pet", "a cat"), hand_over("chef"), write, reply("Soup"))
    file = record(live, "I have a cat", "dinner", options=["--with-state"])
    server.requests.clear()
    return file


@pytest.fixture
def theirs(recorded, tmp_path, monkeypatch):
    """The cassette, in a folder that belongs to no project."""
    monkeypatch.chdir(tmp_path)
    return Path(shutil.copy(recorded, tmp_path))


def test_a_cassette_holds_the_turns_and_says_each_long_text_once(recorded):
    text = recorded.read_text()
    first, second = yaml.safe_load(text)["turns"]
    assert (first["user"], second["reply"]) == ("I have a cat", "[chef] Soup")
    assert second["files"] == {".reyn/agents/chef/workspace/a.txt": "soup"}
    assert (text.count("You are default"), text.count("You are chef")) == (1, 1)
    assert "127.0.0.1" not in text


def test_replay_in_another_folder_on_another_day_is_a_hit(recorded, live, server, tmp_path):
    moved = shutil.copy(recorded, tmp_path)
    edit(tmp_path / "chat.yaml", date.today().isoformat(), "2001-02-03")
    verify(tmp_path / "chat.yaml", live)
    done = cli(tmp_path, "cassette", "verify", moved)
    assert (done.returncode, done.stdout, server.requests) == (0, f"{moved}: ok\n", [])


def change_one_word(reyn, file):
    text = (CHECKOUT / "prompts/large_model.j2").read_text()
    reyn.write("prompts/large_model.j2", text.replace("small talk", "idle talk"))


@pytest.mark.parametrize(
    ("change", "told"),
    [
        (
            change_one_word,
            ["system prompt changed", "+ - Save nothing for", "prompts/large_model.j2"],
        ),
        (
            lambda s, f: write_phase(s, "classify", allowed_ops=["write"]),
            ["schema changed", "phases/"],
        ),
        (lambda s, f: s.settings(model="openai/other"), ["model changed from openai/test to"]),
        (
            lambda s, f: s.settings(
                model="m", models={"m": {"model": "openai/test", "temperature": 1}}
            ),
            ["temperature changed from None to 1"],
        ),
        (lambda s, f: s.agent("chef", role="Bakes"), ["+ - chef: Bakes", "chef/profile.yaml"]),
        (
            lambda s, f: edit(f, "description: No nuts", "description: No fish"),
            ["last message changed", "No fish", "memory/user_diet.md"],
        ),
        (lambda s, f: edit(f, "reply: '[chef] Soup'", "reply: Stew"), ["reply changed", "- Stew"]),
        (lambda s, f: edit(f, "a.txt: soup", "a.txt: stew"), ["written to", "a.txt", "+ soup"]),
    ],
)
def test_a_change_is_a_miss_that_names_the_part(recorded, live, server, change, told):
    change(live, recorded)
    with pytest.raises(MismatchError):
        printed(live, "chat", "--replay", recorded, "-m", "I have a cat", "-m", "dinner")
    miss = refusal("verify", recorded, live)
    assert [part for part in [*told, "reyn cassette refresh"] if part not in miss] == []
    assert len(miss.splitlines()) < 30
    assert not server.requests


def test_a_miss_names_only_the_ejected_file_that_was_edited(recorded, live):
    cli(live.root, "prompts", "eject")
    change_one_word(live, recorded)
    assert "since the recording: prompts/large_model.j2.\n" in refusal("verify", recorded, live)


def test_a_miss_from_bundled_wording_says_so_and_pinning_is_the_way_out(
    recorded, live, tmp_path, monkeypatch
):
    cli(live.root, "prompts", "eject")
    upgraded = {
        name: shutil.copytree(CHECKOUT / name, tmp_path / name) for name in ("prompts", "phases")
    }
    edit(tmp_path / "prompts/large_model.j2", "small talk", "idle talk")
    monkeypatch.setattr("router.storage.layout.bundled", upgraded.get)
    monkeypatch.setattr("router.phase.templates.bundled", upgraded.get)
    verify(recorded, live)
    shutil.rmtree(live.root / "prompts")
    miss = refusal("verify", recorded, live)
    assert re.search(r"bundled with reyn-router.*large_model.*prompts eject", miss)


def test_a_missing_cassette_and_unused_calls_fail_with_no_live_call(live, server, tmp_path):
    file = tmp_path / "new.yaml"
    with pytest.raises(MismatchError, match="does not exist"), Sandbox(live.root) as sandbox:
        sandbox.cassette(file)
        sandbox.send("hi")
    assert not server.requests
    with Sandbox(live.root, record="changed") as sandbox:
        sandbox.cassette(file)
        sandbox.send("hi")
        sandbox.send("again")
    with pytest.raises(MismatchError, match="call 2, by default"), Sandbox(live.root) as sandbox:
        sandbox.cassette(file)
        sandbox.send("hi")


def test_delegates_get_their_own_answers_in_whatever_order_they_finished(live, server):
    def answer(handler):
        system, *_, last = (message["content"] for message in handler.body["messages"])
        agent = re.match(r"You are (\w+)", system)[1]
        time.sleep(0.1 * (agent == "a"))
        decision = hand_over("a", "b") if agent == "default" else remember("Who", agent, say=agent)
        handler.complete(json.dumps(reply(last) if last.endswith("who?") else decision))

    live.agent("a")
    live.agent("b")
    server.answer(answer)
    file = record(live, "go", "who?")
    first = turns(file)[0]
    assert ([call["agent"] for call in first["calls"]], first["reply"]) == (
        ["default", "b", "a"],
        "[a] a\n\n[b] b",
    )
    verify(file, live)


def test_refresh_asks_only_what_changed_and_replaces(recorded, live, server):
    assert outcome("refresh", recorded, live) == (True, "up to date")
    live.write(".reyn/agents/chef/IDENTITY.md", "Lazy")
    server.answer(reply("Order in"))
    done = cli(live.root, "cassette", "refresh", recorded)
    assert "1 live calls" in done.stdout
    assert 'decisions changed\n  - chef/classify: {"intent": "act"' in done.stdout
    assert len(calls(recorded)) == 3
    verify(recorded, live)


def test_a_refresh_that_fails_or_is_interrupted_leaves_the_old_file(recorded, live, server):
    before = recorded.read_bytes()
    live.write(".reyn/agents/chef/IDENTITY.md", "Lazy")
    server.answer(http_error(401))
    assert re.search("is not written.*HTTP 401", refusal("refresh", recorded, live))
    server.answer("no decision")
    assert "turn 2 now fails" in refusal("refresh", recorded, live)
    asked, over = threading.Event(), threading.Event()
    server.answer(reply(), lambda handler: (asked.set(), over.wait(30)))
    command = [sys.executable, "-m", "router", "cassette", "refresh", "--all", recorded]
    # A suite that runs in the background would pass on its deafness to Ctrl-C.
    hear = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(command, cwd=live.root, preexec_fn=hear) as refresh:
        assert asked.wait(30)
        refresh.send_signal(signal.SIGINT)
    over.set()
    assert (refresh.returncode, recorded.read_bytes()) == (130, before)


def test_retries_and_a_rejected_schema_replay_as_they_happened(live, server):
    server.answer(http_error(503), http_error(400, "no response_format"), reply())
    file = record(live, "one", "two")
    assert [call.get("status") for call in calls(file)] == [503, 400, None, None]
    verify(file, live)


def test_chat_records_from_empty_state_and_says_so_and_replays(live, server):
    live.remember("Pin", "private fact")
    cli(live.root, "chat", "-m", "private talk")
    server.answer(remember("Pet", "a cat"), reply("two"))
    done = cli(live.root, "chat", "--record", "c.yaml", stdin="one\n/new\nsecond\n")
    assert "from empty memory" in done.stderr
    assert "private" not in read(live, "c.yaml")
    assert [line["text"] for line in live.history()] == ["private talk", "hello"]
    assert not (live.root / ".reyn/memory/user_pet.md").exists()
    assert cli(live.root, "chat", "--replay", "c.yaml").stdout == done.stdout == "Saved.\ntwo\n"
    assert "default> second" in cli(live.root, "cassette", "show", "c.yaml").stdout
    missed = cli(live.root, "chat", "--replay", "c.yaml", "-m", "other")
    assert (missed.returncode, missed.stdout, "Traceback" in missed.stderr) == (1, "", False)
    assert len(server.requests) == 3


def test_recording_never_replaces_another_file_or_keeps_a_providers_failure(live, server):
    assert "not a cassette" in cli(live.root, "chat", "--record", "reyn.yaml", "-m", "hi").stderr
    server.answer(http_error(401))
    assert cli(live.root, "chat", "--record", "c.yaml", "-m", "hi").returncode == 1
    assert not (live.root / "c.yaml").exists()
    server.answer(reply(), http_error(401), reply())
    done = cli(live.root, "chat", "--record", "c.yaml", "-m", "one", "-m", "lost", "-m", "two")
    assert "turn 2 cannot be recorded" in done.stderr
    assert [turn["user"] for turn in turns(live.root / "c.yaml")] == ["one", "two"]
    assert cli(live.root, "cassette", "verify", ".").returncode == 0


def test_a_typed_key_is_in_no_cassette_and_replay_still_matches(live, server):
    live.settings(api_key_env="MODEL_PASS")
    live.write(".env", f"MODEL_PASS={KEY}")
    live.write("REYN.md", "Plain")
    file = record(live, f"my key is {KEY}")
    assert server.headers[0]["Authorization"] == f"Bearer {KEY}"
    assert KEY not in file.read_text()
    (live.root / ".env").unlink()
    verify(file, live)


def test_a_cassette_picks_no_endpoint_key_template_or_live_model(theirs, live, server):
    os.environ["THEIRS"] = KEY
    data = yaml.safe_load(theirs.read_text())
    data["project"]["reyn.yaml"] = (
        f"model: openai/test\napi_base: {server.url}\napi_key_env: THEIRS"
    )
    theirs.write_text(yaml.safe_dump(data, sort_keys=False))
    verify(theirs, None)
    assert "chosen by a project" in refusal("refresh", theirs, None, "--all")
    theirs.write_text(yaml.safe_dump(data | {"model": "local/somebody/weights"}, sort_keys=False))
    assert "pass --model" in refusal("refresh", theirs, live, "--all")
    assert not server.requests


@pytest.mark.parametrize("section", ["start", "project"])
@pytest.mark.parametrize(
    "path",
    [
        "../outside",
        "{tmp}/outside",
        ".reyn/agents/a/workspace/../../../../../outside",
        "prompts/classify.j2",
        "phases/act.md",
        ".env",
        ".reyn/config.yaml",
    ],
)
def test_a_cassette_may_bring_only_agents_and_their_state(theirs, tmp_path, section, path):
    data = yaml.safe_load(theirs.read_text())
    data[section][path.format(tmp=tmp_path)] = "x"
    theirs.write_text(yaml.safe_dump(data, sort_keys=False))
    assert "may not hold" in refusal("verify", theirs, None)
    assert isinstance(invoke("chat", "--replay", theirs, "-m", "hi")[1], ConfigError)
    assert not (tmp_path / "outside").exists()


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text.replace("reyn_cassette: 2", "reyn_cassette: 3"), "upgrade reyn-router"),
        (lambda text: text[: text.index("- agent: default\n  user: dinner")], "ends early"),
        (lambda text: text.replace("same: call 1", "same: call 9"), "damaged at call 2"),
        (lambda text: text.replace("phase: act", "phase: [act]"), "damaged: turns"),
        (lambda text: text.replace("turns:", "<<<<<<< HEAD\nturns:"), "line"),
        (lambda text: "", "not a cassette"),
        (lambda text: re.sub(r"(?s)turns:.*\nstart:", "start:", text), "no calls"),
        (lambda text: re.sub(r"    output: .*\n", "", text), "damaged at call 1"),
    ],
)
def test_a_damaged_or_newer_cassette_is_a_clear_error(recorded, live, damage, message):
    recorded.write_text(damage(recorded.read_text()))
    with pytest.raises(ConfigError, match=f"chat.yaml.*{message}"):
        printed(live, "cassette", "show", recorded)


TEXT = st.text() | st.sampled_from(["null", "~", "007", " a \n\n", "a\r\nb", "x" * 300, "<<"])
MESSAGES = st.lists(st.builds(Message, st.sampled_from(["user", "system"]), TEXT), min_size=1)


@given(
    st.lists(
        st.builds(Call, TEXT, TEXT, TEXT, TEXT, messages=MESSAGES.map(tuple)),
        min_size=1,
        max_size=3,
    ),
    TEXT,
)
def test_any_cassette_reads_back_the_same(tmp_path, calls, text):
    turn = Turn("a", text, reply=text, files={"a": text, "b": None}, calls=calls + calls[::-1])
    original = Cassette(date=date(2030, 1, 2), turns=[turn], inputs={"a": "00000010"})
    cassette.save(original, tmp_path / "c.yaml")
    assert cassette.load(tmp_path / "c.yaml") == original
