import os
from contextlib import suppress

import pytest
import yaml

from router import PastMessage
from router.errors import InputError, ModelError, RouterError
from router.testing import (
    MismatchError,
    Sandbox,
    ScriptedModel,
    act,
    consult,
    delay,
    error,
    hand_over,
    op,
    raw,
    remember,
)
from tests.support import copy_to, printed, send_anew, stored_text, write_phase


def test_route_memory_files_history_and_events_are_plain_values(reyn):
    reyn.agent("chef", role="Cooks")
    reyn.remember("Diet", "No nuts")
    reyn.file("old.txt", "old", agent="chef")
    chef = [act(op("write", "menu.txt", content="soup")), remember("Last", "soup", layer="agent")]
    reyn.script(hand_over("chef"), chef=chef)
    assert reyn.send("dinner").route == ["default", "chef"]
    assert (reyn.memory(), reyn.memory("chef")) == ({"Diet": "No nuts"}, {"Last": "soup"})
    assert reyn.files("chef") == {"menu.txt": "soup", "old.txt": "old"}
    assert [line["text"] for line in reyn.history("chef")] == ["dinner", "Saved."]
    assert [event["to_agent"] for event in reyn.events("agent_message_sent")] == ["chef"]
    assert "No nuts" in reyn.requests[0].prompt


async def test_async_and_a_function_of_the_request(reyn):
    reyn.script(lambda request: request.messages[-1].content.upper())
    assert [(await reyn.asend(text)).text for text in "ab"] == ["A", "B"]
    with pytest.raises(InputError, match="asend"):
        reyn.send("c")


def test_a_turns_options_reach_the_session(reyn):
    shown, events = [], []
    reyn.script("Hello")
    earlier = [PastMessage("user", "earlier"), PastMessage("agent", "yes")]
    reyn.send("hi", on_text=shown.append, on_event=events.append, history=earlier)
    assert "".join(shown) == "Hello"
    assert [event.type for event in events] == [event["type"] for event in reyn.events()]
    assert (reyn.requests[0].messages[1].content, reyn.history()) == ("earlier", [])


def test_a_cassettes_turn_streams_too(live, tmp_path):
    shown = []
    with Sandbox(live.root, record="all") as sandbox:
        sandbox.cassette(tmp_path / "c.yaml")
        sandbox.send("hi", on_text=shown.append)
    assert "".join(shown) == "hello"


def test_a_blank_sandbox_is_a_project_whose_empty_settings_are_no_input(reyn, server, tmp_path):
    assert send_anew(reyn.root, "hi", ScriptedModel("Hello")).text == "Hello"
    assert "default" in printed(reyn, "agent", "list")
    os.environ["HOSTED_VLLM_API_BASE"] = server.url
    with Sandbox(record="all") as sandbox:
        sandbox.agent("default", model="hosted_vllm/test")
        sandbox.cassette(file := tmp_path / "c.yaml")
        sandbox.send("hi")
    assert "reyn.yaml" not in yaml.safe_load(file.read_text())["inputs"]


def test_raw_text_errors_and_delays_meet_the_real_runtime(reyn):
    reyn.agent("slow")
    reyn.settings(multi_agent={"chain_timeout_seconds": 0.01})
    reyn.script(
        error(status=429), raw("prose"), hand_over("slow"), error("no credit"), slow=delay(60)
    )
    assert "did not answer in time" in reyn.send("hi").text
    with pytest.raises(ModelError, match="no credit"):
        reyn.send("again")


def test_an_unexpected_call_names_the_agent_and_phase_even_if_it_is_caught():
    with pytest.raises(MismatchError, match="call by default in phase act"), Sandbox() as sandbox:
        sandbox.agent("chef")
        sandbox.script(consult("chef"), chef="Soup")
        with suppress(Exception):
            sandbox.send("hi")


def test_slips_in_a_test_are_named(reyn):
    for slip, said in [
        (lambda: reyn.script(hand_over), "call it"),
        (lambda: reyn.files("nobody"), "no agent"),
        (lambda: reyn.settings(modle="a/b"), "did you mean"),
        (lambda: ScriptedModel(str, "never reached"), "no step can follow"),
    ]:
        with pytest.raises(RouterError, match=said):
            slip()


def test_an_unused_step_names_the_agent_and_phase_and_the_folder_goes():
    with pytest.raises(MismatchError, match="for chef in phase classify"), Sandbox() as sandbox:
        sandbox.script("Hello", chef="Soup")
        sandbox.send("hi")
    assert not sandbox.root.exists()
    with pytest.raises(MismatchError, match="unused step"), ScriptedModel("never"):
        pass


def test_live_calls_are_off_unless_asked_for(live, server):
    with pytest.raises(MismatchError, match="live calls are off"), Sandbox(live.root) as sandbox:
        sandbox.send("hi")
    assert not server.requests
    with Sandbox(live.root, live=True) as sandbox:
        assert [sandbox.send("hi").text for _ in range(2)] == ["hello"] * 2


def test_a_copy_has_the_definitions_but_no_private_state_and_leaves_the_original(reyn):
    reyn.agent("chef", role="The chef role")
    reyn.topology("pair", "network", ["default", "chef"])
    reyn.write("prompts/classify.j2", "Own wording. {{ available_agents }} {{ memory_index }}")
    write_phase(reyn, "classify", permissions={"file.read": [{"path": "{project}/guide"}]})
    reyn.write("guide/a.md", "the guide")
    reyn.write(".env", "A_KEY=private-key")
    reyn.file("a.txt", "private file")
    reyn.remember("X", "private fact")
    reyn.script("private answer")
    reyn.send("private talk")
    before = stored_text(reyn)
    with Sandbox(reyn.root) as sandbox:
        sandbox.script(act(op("read", ".reyn/../guide/a.md")), "OK")
        assert sandbox.send("hi").op_results[0].content == "the guide"
        assert "Own wording" in sandbox.requests[0].prompt
        assert "The chef role" in sandbox.requests[0].prompt
        assert not [
            p for p in sandbox.root.rglob("*") if p.is_file() and "private" in p.read_text()
        ]
    assert stored_text(reyn) == before


@pytest.mark.parametrize("path", ["../x", "/tmp/x", "a/../../x"])
def test_a_sandbox_writes_only_inside_itself(reyn, path):
    with pytest.raises(InputError, match="outside"):
        reyn.write(path, "x")


def test_a_copy_leaves_out_git_wherever_the_project_lies(reyn, tmp_path):
    reyn.write("prompts/.git/config", "private")
    reyn.write("prompts/extra.j2", "wording")
    with Sandbox(copy_to(reyn, tmp_path / "workspaces/app")) as copy:
        assert [path.name for path in (copy.root / "prompts").iterdir()] == ["extra.j2"]
