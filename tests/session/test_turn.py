import asyncio
import json
import stat

import msgspec
import pytest

from router.errors import InputError, ModelError
from router.session.turn import Turn
from router.testing import ScriptedModel, act, consult, delay, error, op, recall, remember, reply
from tests.support import json_lines, read, send_anew, write_entry, write_phase

HISTORY = ".reyn/agents/default/history.jsonl"


def test_a_plain_turn_is_one_call_and_is_recorded(reyn):
    reyn.script(reply("hi"))
    result = reyn.send("hello")
    assert (result.text, result.ok, result.usage.model_calls) == ("hi", True, 1)
    assert [(x["role"], x["text"], x["seq"]) for x in reyn.history()] == [
        ("user", "hello", 1),
        ("agent", "hi", 2),
    ]
    assert [list(line) for line in json_lines(reyn, HISTORY)] == [
        ["role", "text", "ts", "seq", "meta"]
    ] * 2
    assert [event["type"] for event in reyn.events()] == [
        "user_message_received",
        "llm_called",
        "llm_response_received",
        "turn_completed",
    ]
    chains = reyn.events() + [line["meta"] for line in reyn.history()]
    assert {data["chain_id"] for data in chains} == {result.chain_id}


def test_a_failed_op_withholds_the_reply_and_is_told_twice_over(reyn, tmp_path):
    elsewhere, shown = str(tmp_path / "elsewhere.txt"), []
    lie = reply("Saved!", ops=[op("write", elsewhere, content="x")])
    model = ScriptedModel(lie, "I could not.")
    result = send_anew(reyn.root, "save", model, on_text=shown.append)
    assert "Saved!" not in result.text + "".join(shown)
    assert not result.ok
    assert f"Error: default could not write {elsewhere}: permission denied" in result.text
    assert "denied" in model.requests[1].messages[-1].content


def test_a_save_that_the_disk_refuses_is_a_failure(reyn):
    reyn.write(".reyn/memory/.lock/blocked", "")
    reyn.script(remember("Pet", "a cat"), reply("Sorry."))
    result = reyn.send("I have a cat")
    assert not result.ok
    assert "Saved" not in result.text


def test_a_failure_that_the_model_puts_right_is_not_reported(reyn):
    reyn.file("a.txt", "one")
    wrong, right = (op("edit", "a.txt", old_string=old, new_string="two") for old in ("1", "one"))
    reyn.script(act(wrong), act(right), reply("Done."))
    result = reyn.send("edit")
    assert (result.text, result.ok) == ("Done.", True)


def test_act_turns_are_bounded_and_the_last_may_only_answer(reyn):
    write_phase(reyn, "act", max_act_turns=2)
    reyn.script(lambda _: act(op("glob", "*")))
    assert "max_act_turns" in reyn.send("go").failures[-1]
    assert [request.phase for request in reyn.requests] == ["classify", "act", "act"]
    assert reyn.requests[-1].schema["properties"]["intent"]["enum"] == ["reply"]


def test_a_failed_turn_is_kept_but_never_shown_to_a_model(reyn):
    reyn.script(error("down", status=401))
    with pytest.raises(ModelError):
        reyn.send("delete everything")
    send_anew(reyn.root, "hello", model := ScriptedModel(reply()))
    assert reyn.history()[0]["text"] == "delete everything"
    assert "delete everything" not in model.requests[0].prompt


async def test_cancelling_a_turn_leaves_the_conversation_usable(reyn):
    started = asyncio.Event()

    def slow_at_first(request):
        if started.is_set():
            return "second"
        started.set()
        return delay(60)

    reyn.script(slow_at_first)
    turn = asyncio.create_task(reyn.asend("first"))
    await started.wait()
    turn.cancel()
    assert (await reyn.asend("again")).text == "second"
    assert reyn.history()[0]["meta"]["unanswered"] == "cancelled"


def test_history_and_memory_are_trimmed_to_their_budgets_and_the_prompt_says_so(reyn):
    lines = [
        {"role": ("user", "agent")[n % 2], "text": f"line {n} " + "x" * 300, "seq": n + 1}
        for n in range(2000)
    ]
    reyn.write(HISTORY, "".join(f"{json.dumps(x)}\n" for x in lines))
    reyn.settings(chat={"max_history_messages": 1000})
    for number in range(400):
        write_entry(reyn, f"project_{number}", f"Project {number}", "words " * 10)
    write_entry(reyn, "user_zz", "Name", "The user is Kim")
    reyn.script(reply())
    reyn.send("newest")
    request = reyn.requests[0]
    assert len(request.prompt) < 30_000
    for kept in ("line 1999", "The user is Kim", "more not shown", "Earlier messages"):
        assert kept in request.prompt
    assert [m.role for m in request.messages[:3]] == ["system", "user", "assistant"]
    assert reyn.history()[-1]["seq"] == 2002


def test_a_fixed_window(reyn):
    reyn.settings(chat={"max_history_messages": 4})
    for number in range(5):
        reyn.script(reply(f"r{number}"))
        reyn.send(f"m{number}")
    assert [m.content for m in reyn.requests[-1].messages[1:-1:2]] == ["m2", "m3"]


@pytest.mark.parametrize("name", ["../../x", "A", "a/b", "日本語", "x" * 500, "main.jsonl"])
def test_any_conversation_id_has_a_history_of_its_own(reyn, name):
    reyn.script(reply())
    reyn.send("in a", conversation="a")
    reyn.script(reply())
    reyn.send("secret", conversation=name)
    reyn.script(reply())
    reyn.send("again", conversation=name)
    assert [m.content for m in reyn.requests[-1].messages[1::2]] == ["secret", "again"]
    assert len(list((reyn.root / ".reyn/agents/default/conversations").iterdir())) == 2


async def test_messages_to_one_conversation_are_answered_in_order(reyn):
    reyn.script(*(delay(0, f"r{n}") for n in range(3)))
    await asyncio.gather(*(reyn.asend(f"m{n}") for n in range(3)))
    assert [len(request.messages) for request in reyn.requests] == [2, 4, 6]


def test_a_torn_history_line_costs_only_itself(reyn, caplog):
    reyn.script(reply("one"))
    reyn.send("first")
    reyn.write(HISTORY, read(reyn, HISTORY) + '{"role": "user", "te')
    reyn.script(reply("two"))
    reyn.send("second")
    reyn.script(reply("three"))
    reyn.send("third")
    assert [m.content for m in reyn.requests[-1].messages[1::2]] == [
        "first",
        "second",
        "third",
    ]
    assert "damaged line" in caplog.text


@pytest.mark.parametrize("text", ["", " \n", "x" * 500_001], ids=["empty", "blank", "huge"])
def test_an_unusable_message_is_refused_before_any_call(reyn, text):
    with pytest.raises(InputError):
        reyn.send(text)
    assert not reyn.events("llm_called")


def test_private_state_is_readable_by_its_owner_only(reyn):
    decision = remember("Pet", "a cat") | {"ops": [op("write", "a.txt", content="x")]}
    reyn.write(HISTORY, "")
    (reyn.root / HISTORY).chmod(0o644)
    send_anew(reyn.root, "hi", ScriptedModel(decision))
    files = [p for p in (reyn.root / ".reyn").rglob("*") if p.is_file()]
    public = {p.name for p in files if p.stat().st_mode & (stat.S_IRGRP | stat.S_IROTH)}
    assert len(files) > 6
    assert public <= {"profile.yaml", ".gitignore"}


def test_a_turns_state_survives_being_stored_as_json(reyn):
    reyn.agent("chef")
    first = consult("chef") | {"ops": [op("write", "a", content="x"), recall("b")]}
    reyn.script(first, remember("Pet", "a cat"), chef=[act(op("read", "a", limit=1)), "Soup"])
    result = reyn.send("hi")
    turn = Turn(result.chain_id, ("default",), "hi", steps=result.steps)
    assert msgspec.json.decode(msgspec.json.encode(turn), type=Turn) == turn
