"""A turn never reports a failure as success, nor hides what it did."""

import asyncio
import errno
import json

import pytest

from router import Completion, Project
from router.access.sender import Membership, Sender
from router.errors import ContextOverflowError
from router.journal import event_log
from router.journal.history import History
from router.testing import (
    ScriptedModel,
    act,
    consult,
    delay,
    error,
    hand_over,
    op,
    raw,
    recall,
    remember,
    reply,
)
from tests.support import send_anew


def edit(old, new):
    return op("edit", "a.md", old_string=old, new_string=new)


def no_space(*_):
    raise OSError(errno.ENOSPC, "No space left on device")


@pytest.mark.parametrize(
    ("steps", "is_ok"),
    [
        ([act(edit("absent", "1"), edit("two", "2"))], False),
        ([act(edit("absent", "1"), edit("two", "1"))], False),
        ([act(edit("absent", "1")), act(edit("two", "2"))], False),
        ([act(edit("absent", "1")), act(op("read", "a.md"))], False),
        ([act(edit("absent", "1")), act(op("write", "b.md", content="1"))], False),
        ([act(edit("One", "1")), act(edit("one", "1"))], True),
        ([act(edit("One", "x One")), act(edit("one", "x  one"))], True),
        ([act(edit("zero, one", "zero, 1")), act(edit("one two", "1 two"))], True),
        ([act(edit("One", "1")), act(op("write", "./a.md", content="1 two"))], True),
        ([act(op("read", "b.md"))], False),
        ([act(op("read", "b.md"), op("read", "a.md"))], False),
        ([act(op("read", "b.md")), act(op("glob", "*"))], False),
        ([act(op("read", "/etc/passwd")), act(op("read", "a.md"))], False),
        ([act(op("read", "b.md")), act(op("read", "a.md"))], True),
        ([act(op("read", "b.md")), act(recall("rowing"))], True),
        ([act(op("read", "b.md")), act(op("write", "b.md", content="new"))], True),
    ],
)
def test_a_failure_stands_unless_that_same_action_later_succeeds(reyn, steps, is_ok):
    reyn.file("a.md", "one two")
    reyn.remember("Sport", "Likes rowing")
    reyn.script(*steps, reply("Done."))
    result = reyn.send("go")
    assert (result.ok, "Error:" not in result.text) == (is_ok, is_ok)


def test_a_hand_over_beside_a_failed_op_runs_once_and_is_shown(reyn):
    reyn.agent("billing")
    decision = hand_over("billing") | {"ops": [edit("a", "b")], "reply_text": "I changed it."}
    reyn.script(decision, billing=[reply("Refunded.")])
    result = reyn.send("both")
    assert (result.reply, result.usage.model_calls) == ("[billing] Refunded.", 2)
    assert result.failures == ("default could not edit a.md: there is no such file",)


@pytest.mark.parametrize(("owner", "name"), [(event_log, "record"), (History, "append")])
def test_when_the_disk_fills_after_two_deletes_the_user_is_told_what_ran(
    reyn, monkeypatch, owner, name
):
    for file in ("a.md", "b.md"):
        reyn.file(file, "text")

    def fill(event):
        if event.data.get("path") == "a.md":
            monkeypatch.setattr(owner, name, no_space)

    model = ScriptedModel(act(op("delete", "a.md"), op("delete", "b.md")), reply("Gone."))
    result = send_anew(reyn.root, "delete both", model, on_event=fill)
    assert "No space left" in result.failures[-1]
    assert "deleted a.md; deleted b.md. It did nothing else" in result.text


def test_no_effect_starts_once_the_log_has_failed(reyn, monkeypatch):
    def record(folder, event):
        if event.type == "tool_executed":
            no_space()

    monkeypatch.setattr(event_log, "record", record)
    reyn.script(reply(ops=[op("write", "a.md", content="a"), op("write", "b.md", content="b")]))
    result = reyn.send("write both")
    assert (result.reply, list(reyn.files())) == ("", ["a.md"])
    assert "could not write b.md: not run" in result.text


def test_a_model_that_fails_after_an_effect_leaves_an_account_of_it(reyn):
    reyn.script(act(op("write", "a.md", content="a")), error())
    assert reyn.send("go").text.endswith("By then it wrote a.md. It did nothing else")


def test_a_delegate_that_runs_out_of_time_says_what_it_did(reyn):
    reyn.agent("clerk")
    reyn.settings(multi_agent={"chain_timeout_seconds": 0.5})
    reyn.script(hand_over("clerk"), clerk=[act(op("write", "a.md", content="a")), delay(30)])
    assert "By then it wrote a.md" in reyn.send("go").failures[0]


def test_a_guest_gets_the_details_of_a_failure_in_no_reply_and_no_prompt(reyn):
    reyn.agent("clerk")
    fault = error("account QX-overdrawn of the owner")
    model = ScriptedModel(consult("clerk"), reply(), hand_over("clerk"), reply(), clerk=[fault] * 2)
    guest = Sender("http", "ana", (Membership(frozenset({"default", "clerk"}), "none"),))

    async def talk():
        async with Project.open(reyn.root, model=model) as project:
            session = project.session("default", "c", guest)
            return [await session.send(text) for text in ("one", "two", "three")]

    results = asyncio.run(talk())
    assert [result.ok for result in results] == [False, False, True]
    assert "QX-" not in "".join([*(r.text for r in results), *(r.prompt for r in model.requests)])


def test_a_correction_replaces_a_body_that_the_model_has_read(reyn):
    reyn.script(remember("Wifi", "The wifi", body='The password is "old"\nAsk Sam'))
    reyn.send("note the wifi", conversation="earlier")
    correction = remember("Wifi", "The wifi", body="The password is new")
    reyn.script(act(op("read", ".reyn/memory/user_wifi.md")), correction)
    reyn.send("it changed")
    assert "old" not in (reyn.root / ".reyn/memory/user_wifi.md").read_text()


def test_a_secret_spelt_with_escapes_is_neither_shown_nor_stored(reyn):
    reyn.write(".env", "MY_API_KEY=sk-test-0123456789\n")
    reyn.script(raw('{"intent": "reply", "reply_text": "\\u0073k-test-0123456789"}'))
    assert reyn.send("the key?").text == "[secret:MY_API_KEY]"
    assert "0123456789" not in str(reyn.history())


def test_asking_again_does_not_hide_what_a_delegate_did_before_it_timed_out(reyn):
    reyn.agent("clerk")
    reyn.settings(multi_agent={"chain_timeout_seconds": 0.5})
    clerk = [act(op("append", "pay.md", content="5")), delay(30), delay(30)]
    model = ScriptedModel(consult("clerk"), consult("clerk"), reply("Not paid."), clerk=clerk)
    assert "appended to pay.md" in send_anew(reyn.root, "pay", model).text


def test_no_write_replaces_a_text_that_a_small_context_cut_short(reyn):
    reyn.file("a.md", text := "a line of some length\n" * 500)

    class Small:
        async def complete(self, request, on_text=None):
            if len(request.prompt) > 9000:
                raise ContextOverflowError("too long")
            return Completion(json.dumps(steps.pop(0)))

    steps = [act(op("read", "a.md")), reply(ops=[op("write", "a.md", content="x")]), reply()]
    assert (send_anew(reyn.root, "tidy it", Small()).ok, reyn.files()) == (False, {"a.md": text})


def test_a_cancelled_turns_effects_reach_the_next_prompt(reyn):
    model = ScriptedModel(act(op("append", "a.md", content="x")), delay(30), reply())

    async def talk():
        async with Project.open(reyn.root, model=model) as project:
            turn = asyncio.create_task(project.session().send("add x"))
            while len(model.requests) < 2:
                await asyncio.sleep(0.01)
            turn.cancel()
            await asyncio.wait([turn])
            await project.session().send("was it added?")

    asyncio.run(talk())
    assert all(said in model.requests[-1].prompt for said in ("add x", "it appended to a.md"))


@pytest.mark.parametrize(
    ("added", "text"), [("- b", "- a\n- b"), ("b\n", "- a\nb\n"), ("b", "- ab")]
)
def test_an_appended_line_is_not_joined_to_the_last(reyn, added, text):
    reyn.file("a.md", "- a")
    reyn.script(reply(ops=[op("append", "a.md", content=added)]))
    reyn.send("add")
    assert reyn.files() == {"a.md": text}
