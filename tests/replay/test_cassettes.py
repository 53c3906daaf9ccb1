import asyncio
import json
import os
import re
import shutil
import time
from datetime import date

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from router.errors import ConfigError, DecisionError, InputError, ModelError
from router.layout import Layout, bundled
from router.messages import Message
from router.replay import cassette
from router.replay.cassette import Call, Cassette, Turn
from router.replay.player import play, playing, recording
from router.testing import MismatchError, Sandbox, act, hand_over, op, remember, reply
from tests.support import http_error, reyn

KEY = "sk-live-0123456789abcdef"


async def record(site, *messages, private_state=False):
    file = site.root / "cassettes/chat.yaml"
    with recording(file, Layout(site.root), None, private_state=private_state) as tape:
        async with tape.open_project() as project:
            for text in messages:
                await tape.send(project.session(), text)
        tape.save()
    return file


async def verify(file, site, mode="none"):
    with playing(file, Layout(site.root) if site else None, mode) as tape:
        await play(tape)
        return mode != "none" and tape.save()


def edit(file, old, new):
    text = file.read_text()
    assert old in text
    file.write_text(text.replace(old, new))


@pytest.fixture
async def recorded(served, server):
    served.agents("chef")
    served.entry("user_diet", "Diet", "No nuts")
    write = act(op("write", "a.txt", content="soup"))
    server.answer(remember("Pet", "a cat"), hand_over("chef"), write, reply("Soup"))
    file = await record(served, "I have a cat", "dinner", private_state=True)
    server.requests.clear()
    return file


async def test_a_cassette_holds_the_turns_and_says_each_long_text_once(recorded):
    text = recorded.read_text()
    first, second = yaml.safe_load(text)["turns"]
    assert (first["user"], second["reply"]) == ("I have a cat", "[chef] Soup")
    assert second["files"] == {".reyn/agents/chef/workspace/a.txt": "soup"}
    assert (text.count("You are default"), text.count("You are chef")) == (1, 1)
    assert "127.0.0.1" not in text


async def test_replay_in_another_folder_on_another_day_is_a_hit(recorded, served, server, tmp_path):
    moved = shutil.copy(recorded, tmp_path)
    edit(tmp_path / "chat.yaml", date.today().isoformat(), "2001-02-03")
    await verify(tmp_path / "chat.yaml", served)
    done = reyn("cassette", "verify", moved, cwd=tmp_path)
    assert (done.returncode, done.stdout, server.requests) == (0, f"{moved}: ok\n", [])


def change_one_word(site, file):
    text = (bundled("prompts") / "large_model.j2").read_text()
    site.write("prompts/large_model.j2", text.replace("small talk", "idle talk"))


@pytest.mark.parametrize(
    ("change", "told"),
    [
        (
            change_one_word,
            ["system prompt changed", "+ - Save nothing for", "prompts/large_model.j2"],
        ),
        (lambda s, f: s.phase("classify", allowed_ops=["write"]), ["schema changed", "phases/"]),
        (lambda s, f: s.settings(model="openai/other"), ["model changed from openai/test to"]),
        (
            lambda s, f: s.settings(
                model="m", models={"m": {"model": "openai/test", "temperature": 1}}
            ),
            ["temperature changed from None to 1"],
        ),
        (lambda s, f: s.agents("chef", role="Bakes"), ["+ - chef: Bakes", "chef/profile.yaml"]),
        (
            lambda s, f: edit(f, "description: No nuts", "description: No fish"),
            ["last message changed", "No fish", "memory/user_diet.md"],
        ),
        (lambda s, f: edit(f, "reply: '[chef] Soup'", "reply: Stew"), ["reply changed", "- Stew"]),
        (lambda s, f: edit(f, "a.txt: soup", "a.txt: stew"), ["written to", "a.txt", "+ soup"]),
    ],
)
async def test_a_change_is_a_miss_that_names_the_part(recorded, served, server, change, told):
    change(served, recorded)
    with pytest.raises(MismatchError) as miss:
        await verify(recorded, served)
    assert [part for part in [*told, "reyn cassette refresh"] if part not in str(miss.value)] == []
    assert len(str(miss.value).splitlines()) < 30
    assert not server.requests


async def test_a_miss_names_only_the_ejected_file_that_was_edited(recorded, served):
    served.reyn("prompts", "eject")
    change_one_word(served, recorded)
    with pytest.raises(MismatchError, match=r"since the recording: prompts/large_model\.j2\.\n"):
        await verify(recorded, served)


async def test_a_miss_from_bundled_wording_says_so_and_pinning_is_the_way_out(
    recorded, served, tmp_path, monkeypatch
):
    served.reyn("prompts", "eject")
    upgraded = {
        name: shutil.copytree(bundled(name), tmp_path / name) for name in ("prompts", "phases")
    }
    edit(tmp_path / "prompts/large_model.j2", "small talk", "idle talk")
    monkeypatch.setattr("router.layout.bundled", upgraded.get)
    monkeypatch.setattr("router.phase.templates.bundled", upgraded.get)
    await verify(recorded, served)
    shutil.rmtree(served.root / "prompts")
    with pytest.raises(
        MismatchError, match=r"bundled with reyn-router.*large_model.*prompts eject"
    ):
        await verify(recorded, served)


def test_a_missing_cassette_and_unused_calls_fail_with_no_live_call(served, server, tmp_path):
    file = tmp_path / "new.yaml"
    with pytest.raises(MismatchError, match="does not exist"), Sandbox(served.root) as sandbox:
        sandbox.cassette(file)
        sandbox.send("hi")
    assert not server.requests
    with Sandbox(served.root, record="changed") as sandbox:
        sandbox.cassette(file)
        sandbox.send("hi")
        sandbox.send("again")
    with pytest.raises(MismatchError, match="call 2, by default"), Sandbox(served.root) as sandbox:
        sandbox.cassette(file)
        sandbox.send("hi")


async def test_delegates_get_their_own_answers_in_whatever_order_they_finished(served, server):
    def answer(handler):
        system, *_, last = (message["content"] for message in handler.body["messages"])
        agent = re.match(r"You are (\w+)", system)[1]
        time.sleep(0.1 * (agent == "a"))
        decision = hand_over("a", "b") if agent == "default" else remember("Who", agent, say=agent)
        handler.complete(json.dumps(reply(last) if last.endswith("who?") else decision))

    served.agents("a", "b")
    server.answer(answer)
    file = await record(served, "go", "who?")
    first = cassette.load(file).turns[0]
    assert ([call.agent for call in first.calls], first.reply) == (
        ["default", "b", "a"],
        "[a] a\n\n[b] b",
    )
    await verify(file, served)


async def test_refresh_asks_only_what_changed_and_replaces(recorded, served, server):
    assert not await verify(recorded, served, "changed")
    served.write(".reyn/agents/chef/IDENTITY.md", "Lazy")
    server.answer(reply("Order in"))
    done = served.reyn("cassette", "refresh", recorded)
    assert "1 live calls" in done.stdout
    assert 'decisions changed\n  - chef/classify: {"intent": "act"' in done.stdout
    assert len(cassette.load(recorded).calls) == 3
    await verify(recorded, served)


async def test_a_refresh_that_fails_or_is_interrupted_leaves_the_old_file(recorded, served, server):
    before = recorded.read_bytes()
    served.write(".reyn/agents/chef/IDENTITY.md", "Lazy")
    server.answer(http_error(401))
    with pytest.raises(ModelError):
        await verify(recorded, served, "changed")
    server.answer("no decision")
    with pytest.raises(DecisionError, match="turn 2 now fails"):
        await verify(recorded, served, "changed")
    server.answer(lambda handler: time.sleep(0.5))
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(verify(recorded, served, "all"), 0.05)
    assert recorded.read_bytes() == before


async def test_retries_and_a_rejected_schema_replay_as_they_happened(served, server):
    server.answer(http_error(503), http_error(400, "no response_format"), reply())
    file = await record(served, "one", "two")
    assert [call.status for call in cassette.load(file).calls] == [503, 400, None, None]
    await verify(file, served)


def test_chat_records_from_empty_state_and_says_so_and_replays(served, server):
    served.entry("user_pin", "Pin", "private fact")
    served.reyn("chat", "-m", "private talk")
    server.answer(remember("Pet", "a cat"), reply("two"))
    done = served.reyn("chat", "--record", "c.yaml", stdin="one\n/new\nsecond\n")
    assert "from empty memory" in done.stderr
    assert "private" not in served.read("c.yaml")
    assert [line["text"] for line in served.history()] == ["private talk", "hello"]
    assert not (served.root / ".reyn/memory/user_pet.md").exists()
    assert served.reyn("chat", "--replay", "c.yaml").stdout == done.stdout == "Saved.\ntwo\n"
    assert "default> second" in served.reyn("cassette", "show", "c.yaml").stdout
    missed = served.reyn("chat", "--replay", "c.yaml", "-m", "other")
    assert (missed.returncode, missed.stdout, "Traceback" in missed.stderr) == (1, "", False)
    assert len(server.requests) == 3


def test_recording_never_replaces_another_file_or_keeps_a_providers_failure(served, server):
    assert "not a cassette" in served.reyn("chat", "--record", "reyn.yaml", "-m", "hi").stderr
    server.answer(http_error(401))
    assert served.reyn("chat", "--record", "c.yaml", "-m", "hi").returncode == 1
    assert not (served.root / "c.yaml").exists()
    server.answer(reply(), http_error(401), reply())
    done = served.reyn("chat", "--record", "c.yaml", "-m", "one", "-m", "lost", "-m", "two")
    assert "turn 2 cannot be recorded" in done.stderr
    assert [turn.user for turn in cassette.load(served.root / "c.yaml").turns] == ["one", "two"]
    assert served.reyn("cassette", "verify", ".").returncode == 0


async def test_a_typed_key_is_in_no_cassette_and_replay_still_matches(served, server):
    served.settings(api_key_env="MODEL_PASS")
    served.write(".env", f"MODEL_PASS={KEY}")
    served.write("REYN.md", "Plain")
    file = await record(served, f"my key is {KEY}")
    assert server.headers[0]["Authorization"] == f"Bearer {KEY}"
    assert KEY not in file.read_text()
    (served.root / ".env").unlink()
    await verify(file, served)


async def test_a_cassette_picks_no_endpoint_key_template_or_live_model(recorded, served, server):
    os.environ["THEIRS"] = KEY
    theirs = cassette.load(recorded)
    theirs.project["reyn.yaml"] = f"model: openai/test\napi_base: {server.url}\napi_key_env: THEIRS"
    cassette.save(theirs, recorded)
    await verify(recorded, None)
    with pytest.raises(InputError, match="chosen by a project"):
        await verify(recorded, None, "all")
    theirs.model = "local/somebody/weights"
    cassette.save(theirs, recorded)
    with pytest.raises(InputError, match="pass --model"):
        await verify(recorded, served, "all")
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
async def test_a_cassette_may_bring_only_agents_and_their_state(recorded, tmp_path, section, path):
    theirs = cassette.load(recorded)
    getattr(theirs, section)[path.format(tmp=tmp_path)] = "x"
    cassette.save(theirs, recorded)
    with pytest.raises(ConfigError, match="may not hold"):
        await verify(recorded, None)
    assert not (tmp_path / "outside").exists()


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text.replace("reyn_cassette: 1", "reyn_cassette: 2"), "upgrade reyn-router"),
        (lambda text: text[: text.index("- agent: default\n  user: dinner")], "ends early"),
        (lambda text: text.replace("same: call 1", "same: call 9"), "damaged at call 2"),
        (lambda text: text.replace("phase: act", "phase: [act]"), "damaged: turns"),
        (lambda text: text.replace("turns:", "<<<<<<< HEAD\nturns:"), "line"),
        (lambda text: "", "not a cassette"),
        (lambda text: re.sub(r"(?s)turns:.*\nstart:", "start:", text), "no calls"),
        (lambda text: re.sub(r"    output: .*\n", "", text), "damaged at call 1"),
    ],
)
async def test_a_damaged_or_newer_cassette_is_a_clear_error(recorded, damage, message):
    recorded.write_text(damage(recorded.read_text()))
    with pytest.raises(ConfigError, match=f"chat.yaml.*{message}"):
        cassette.load(recorded)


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
