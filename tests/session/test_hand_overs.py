"""A hand-over brings the conversation, and a specialist may keep it."""

import asyncio
import json

import pytest

from router import PastMessage, Project
from router.access.sender import Membership, Sender
from router.testing import ScriptedModel, act, consult, hand_over, op, reply
from tests.support import send_anew

BROKEN = "Order QX4471 arrived broken"


@pytest.fixture(autouse=True)
def desk(reyn):
    reyn.agent("billing", role="refunds")


def test_the_delegate_sees_the_conversation_and_knows_who_reads_it(reyn):
    reyn.script(reply("Sorry."), hand_over("billing", request="Refund it"), billing="Done.")
    reyn.send(BROKEN)
    reyn.send("Please refund it, to my card")
    for words in (BROKEN, 'default told the user: "Sorry."', "to my card", "The user reads your"):
        assert words in reyn.requests[-1].prompt


def test_a_clients_own_history_is_brought_too(reyn):
    reyn.script(hand_over("billing"), billing="Done.")
    history = [PastMessage("user", BROKEN), PastMessage("agent", "[billing] Card or voucher?")]
    reyn.send("the second one", history=history)
    first, own, last = (m.content for m in reyn.requests[-1].messages[1:])
    assert (first, last) == (BROKEN, "the second one")
    assert json.loads(own)["reply_text"] == "Card or voucher?"


def test_the_delegate_gets_its_own_decisions_and_none_of_the_fronts_results(reyn):
    reyn.file("private.md", "for the front alone")
    noted = reply("Noted.", ops=[op("write", "case.md", content="open")])
    front = act(op("read", "private.md")), hand_over("billing"), hand_over("billing")
    reyn.script(*front, billing=[noted, reply()])
    reyn.send("one")
    reyn.send("two")
    prompt = reyn.requests[-1].prompt
    assert ('"content":"open"' in prompt, "front alone" in prompt) == (True, False)


def test_a_consulted_agent_gets_the_request_alone(reyn):
    reyn.script(reply(), consult("billing", request="The fee?"), reply(), billing="5")
    reyn.send(BROKEN)
    reyn.send("ask billing")
    assert [m.content for m in reyn.requests[-2].messages[1:]] == ["The fee?"]
    assert "sees only your request" in reyn.requests[0].prompt


def test_a_delegate_with_narrower_access_gets_only_the_users_words(reyn):
    groups = [({"default"}, "write"), ({"default", "billing"}, "none")]
    sender = Sender("http", "ana", tuple(Membership(frozenset(a), access) for a, access in groups))
    model = ScriptedModel(reply("The safe's code is 9"), hand_over("billing"), billing="Done.")

    async def talk():
        async with Project.open(reyn.root, model=model) as project:
            for text in (BROKEN, "refund"):
                await project.session("default", "c", sender).send(text)

    asyncio.run(talk())
    prompt = model.requests[-1].prompt
    assert (BROKEN in prompt, "safe's code" in prompt) == (True, False)
    assert not any(f'"{key}"' in prompt for key in ("remember", "ops", "act"))


def test_words_beside_a_hand_over_come_before_the_answer(reyn):
    decision = hand_over("billing") | {"reply_text": "I can't save that."}
    pieces = []
    model = ScriptedModel(decision, billing="Refunded.")
    result = send_anew(reyn.root, "both", model, on_text=pieces.append)
    assert result.reply == "".join(pieces) == "I can't save that.\n\n[billing] Refunded."


@pytest.fixture
def kept(reyn):
    reyn.agent("billing", role="refunds", keeps_conversation=True)
    reyn.topology("desk", "pipeline", ["default", "billing"])
    reyn.script(hand_over("billing"), billing=[reply("Which order?")])
    reyn.send("a refund")
    return reyn


def test_a_keeper_gets_the_next_messages_in_one_call_until_it_hands_back(kept):
    kept.script(reply("Sunny."), reply("Bye."), billing=[reply("Refunded."), hand_over("default")])
    results = [kept.send(text) for text in ("QX4471", "the weather?", "bye")]
    assert [r.text for r in results] == ["[billing] Refunded.", "Sunny.", "Bye."]
    assert [r.usage.model_calls for r in results] == [1, 2, 1]
    assert kept.requests[-2].phase == "classify"
    assert "billing handed this message back" in kept.requests[-2].prompt


def test_a_new_conversation_or_a_lost_edge_ends_it(kept):
    kept.script(reply("New."), reply("Lost."))
    assert kept.send("hi", conversation="other").text == "New."
    kept.topology("desk", "pipeline", ["billing", "default"])
    assert kept.send("hi").text == "Lost."


def test_it_is_kept_in_a_clients_own_history(kept):
    kept.script(billing=[reply("Refunded.")])
    history = [PastMessage("user", "a refund"), PastMessage("agent", "[billing] Which order?")]
    assert kept.send("QX4471", history=history).text == "[billing] Refunded."


def test_a_keeper_behind_another_agent_keeps_it_too(reyn):
    reyn.agent("cards", keeps_conversation=True)
    reyn.topology("desk", "pipeline", ["default", "billing", "cards"])
    answers = [reply("Which?"), reply("OK")]
    reyn.script(hand_over("billing"), billing=[hand_over("cards")], cards=answers)
    reyn.send("my card")
    result = reyn.send("the blue one")
    assert (result.text, result.usage.model_calls) == ("[cards] OK", 1)


def test_a_delegate_that_acted_still_hears_the_others(reyn):
    reyn.agent("ship")
    noted = reply("Noted.", ops=[op("write", "case.md", content="open")])
    front = hand_over("billing", "ship"), hand_over("billing")
    reyn.script(*front, billing=[noted, reply()], ship=[reply("It left on Monday.")])
    reyn.send("one")
    reyn.send("two")
    assert all(said in reyn.requests[-1].prompt for said in ('"content":"open"', "left on Monday"))
