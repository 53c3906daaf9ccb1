import asyncio
import json
import stat

import pytest

from router import Project
from router.errors import InputError, ModelError
from router.testing import ScriptedModel, act, op, remember, reply


async def test_a_plain_turn_is_one_call_and_is_recorded(site):
    result = await site.send("hello", reply("hi"))
    assert (result.text, result.ok, result.usage.model_calls) == ("hi", True, 1)
    assert [(x["role"], x["text"], x["seq"]) for x in site.history()] == [
        ("user", "hello", 1),
        ("agent", "hi", 2),
    ]
    assert all(list(line) == ["role", "text", "ts", "seq", "meta"] for line in site.history())
    assert [event["type"] for event in site.events()] == [
        "user_message_received",
        "llm_called",
        "llm_response_received",
        "turn_completed",
    ]
    chains = [e["data"] for e in site.events()] + [line["meta"] for line in site.history()]
    assert {data["chain_id"] for data in chains} == {result.chain_id}


async def test_a_failed_op_withholds_the_reply_and_is_told_twice_over(site):
    lie = reply("Saved!", ops=[op("write", "/tmp/elsewhere.txt", content="x")])
    shown = []
    result = await site.send("save", lie, reply("I could not."), on_text=shown.append)
    assert "Saved!" not in result.text + "".join(shown)
    assert not result.ok
    assert "Error: default could not write /tmp/elsewhere.txt: permission denied" in result.text
    assert "denied" in site.model.requests[1].messages[-1].content


async def test_a_save_that_the_disk_refuses_is_a_failure(site):
    site.write(".reyn/memory/.lock/blocked", "")
    result = await site.send("I have a cat", remember("Pet", "a cat"), reply("Sorry."))
    assert not result.ok
    assert "Saved" not in result.text


async def test_a_failure_that_the_model_puts_right_is_not_reported(site):
    site.write(".reyn/agents/default/workspace/a.txt", "one")
    wrong, right = (op("edit", "a.txt", old_string=old, new_string="two") for old in ("1", "one"))
    result = await site.send("edit", act(wrong), act(right), reply("Done."))
    assert (result.text, result.ok) == ("Done.", True)


async def test_act_turns_are_bounded_and_the_last_may_only_answer(site):
    site.phase("act", max_act_turns=2)
    assert "max_act_turns" in (await site.send("go", *[act(op("glob", "*"))] * 9)).failures[-1]
    assert [request.phase for request in site.model.requests] == ["classify", "act", "act"]
    assert site.model.requests[-1].schema["properties"]["intent"]["enum"] == ["reply"]


async def test_a_failed_turn_is_kept_but_never_shown_to_a_model(site):
    with pytest.raises(ModelError):
        await site.send("delete everything", ModelError("down", status=401))
    await site.send("hello", reply())
    assert site.history()[0]["text"] == "delete everything"
    assert "delete everything" not in site.model.requests[0].prompt


async def test_cancelling_a_turn_leaves_the_conversation_usable(site):
    started = asyncio.Event()

    class Slow(ScriptedModel):
        async def complete(self, request, on_text=None):
            if not started.is_set():
                started.set()
                await asyncio.sleep(60)
            return await super().complete(request)

    async with Project.open(site.root, model=Slow(default=[reply("second")])) as project:
        turn = asyncio.create_task(project.session().send("first"))
        await started.wait()
        turn.cancel()
        assert (await project.session().send("again")).text == "second"
    assert site.history()[0]["meta"]["unanswered"] == "cancelled"


async def test_history_and_memory_are_trimmed_to_their_budgets_and_the_prompt_says_so(site):
    lines = [
        {"role": ("user", "agent")[n % 2], "text": f"line {n} " + "x" * 300, "seq": n + 1}
        for n in range(2000)
    ]
    site.write(".reyn/agents/default/history.jsonl", "".join(f"{json.dumps(x)}\n" for x in lines))
    site.settings(chat={"max_history_messages": 1000})
    for number in range(400):
        site.entry(f"project_{number}", f"Project {number}", "words " * 10)
    site.entry("user_zz", "Name", "The user is Kim")
    await site.send("newest", reply())
    request = site.model.requests[0]
    assert len(request.prompt) < 30_000
    for kept in ("line 1999", "The user is Kim", "more not shown", "Earlier messages"):
        assert kept in request.prompt
    assert [m.role for m in request.messages[:3]] == ["system", "user", "assistant"]
    assert site.history()[-1]["seq"] == 2002


async def test_a_fixed_window(site):
    site.settings(chat={"max_history_messages": 4})
    for number in range(5):
        await site.send(f"m{number}", reply(f"r{number}"))
    assert [m.content for m in site.model.requests[0].messages[1:-1:2]] == ["m2", "m3"]


@pytest.mark.parametrize("name", ["../../x", "A", "a/b", "日本語", "x" * 500, "main.jsonl"])
async def test_any_conversation_id_has_a_history_of_its_own(site, name):
    await site.send("in a", reply(), conversation="a")
    await site.send("secret", reply(), conversation=name)
    await site.send("again", reply(), conversation=name)
    assert [m.content for m in site.model.requests[0].messages[1::2]] == ["secret", "again"]
    assert len(list((site.root / ".reyn/agents/default/conversations").iterdir())) == 2


async def test_messages_to_one_conversation_are_answered_in_order(site):
    class Yielding(ScriptedModel):
        async def complete(self, request, on_text=None):
            await asyncio.sleep(0)
            return await super().complete(request)

    model = Yielding(default=[reply(f"r{n}") for n in range(3)])
    async with Project.open(site.root, model=model) as project:
        await asyncio.gather(*(project.session().send(f"m{n}") for n in range(3)))
    assert [len(request.messages) for request in model.requests] == [2, 4, 6]


async def test_a_torn_history_line_costs_only_itself(site, caplog):
    await site.send("first", reply("one"))
    with (site.root / ".reyn/agents/default/history.jsonl").open("a") as file:
        file.write('{"role": "user", "te')
    await site.send("second", reply("two"))
    await site.send("third", reply("three"))
    assert [m.content for m in site.model.requests[0].messages[1::2]] == [
        "first",
        "second",
        "third",
    ]
    assert "damaged line" in caplog.text


@pytest.mark.parametrize("text", ["", " \n", "x" * 500_001], ids=["empty", "blank", "huge"])
async def test_an_unusable_message_is_refused_before_any_call(site, text):
    with pytest.raises(InputError):
        await site.send(text, reply())
    assert not site.model.requests


async def test_private_state_is_readable_by_its_owner_only(site):
    decision = remember("Pet", "a cat") | {"ops": [op("write", "a.txt", content="x")]}
    site.write(".reyn/agents/default/history.jsonl", "").chmod(0o644)
    await site.send("hi", decision)
    files = [p for p in (site.root / ".reyn").rglob("*") if p.is_file()]
    public = {p.name for p in files if p.stat().st_mode & (stat.S_IRGRP | stat.S_IROTH)}
    assert len(files) > 6
    assert public <= {"profile.yaml", ".gitignore"}
