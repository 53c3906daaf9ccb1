"""Approvals that wait. Every step here opens the project anew, as after a restart."""

import asyncio
import json
import time

import pytest

from router.errors import InputError, NotWaitingError
from router.journal.history import PastMessage
from router.testing import act, call, consult, error, hand_over, op, reply
from tests.support import cli
from tests.toolbox.shop import ORDER_AND_REFUND, Shop

REFUND = call("refund", order_id="7", amount=30)
REFUNDED = [("refund", "7", 30)]


async def yes(approval):
    return True


def history(shop, agent="default"):
    lines = (shop.root / f".reyn/agents/{agent}/history.jsonl").read_text().splitlines()
    return [line["text"] for line in map(json.loads, lines) if "to_agent" not in line["meta"]]


def test_a_turn_waits_and_goes_on_without_repeating_anything(tmp_path):
    shop = Shop(tmp_path)
    stopped = shop.send(call("order", order_id="7"), REFUND, text="Refund order 7")
    (approval,) = stopped.pending
    assert (stopped.ok, stopped.failures, stopped.reply) == (False, (), "")
    assert stopped.text == "Note: this is waiting for approval, and has not been done yet: refund"
    assert (approval.agent, approval.tool, approval.user) == ("default", "refund", None)
    assert approval.arguments == {"order_id": "7", "amount": 30}
    assert shop.approvals == [approval]

    result = shop.decide(approval, True, reply("Refunded."))
    assert (result.ok, result.text, result.chain_id) == (True, "Refunded.", stopped.chain_id)
    assert shop.ran == [("order", "7", None), *REFUNDED]
    assert "approval of" not in shop.requests[0].prompt
    assert history(shop) == ["Refund order 7", stopped.text, "Refunded."]
    assert not list((tmp_path / ".reyn/approvals").iterdir())

    shop.send(reply())
    prompt = shop.requests[0].prompt
    assert "approval of" not in prompt
    assert prompt.count("Refund order 7") == 1
    assert prompt.count('"tool":"order"') == prompt.count('"tool":"refund"') == 1


def test_a_refusal_and_its_reason_reach_the_model_and_the_user(tmp_path):
    shop = Shop(tmp_path)
    (approval,) = shop.send(REFUND).pending
    result = shop.decide(approval, False, reply("Refunded!"), reason="past 30 days")
    assert "past 30 days" in shop.last_message
    assert "past 30 days" in result.failures[0]
    assert (shop.ran, shop.approvals) == ([], [])


@pytest.mark.parametrize(
    ("level", "auto_approve", "asks"),
    [("supervised", [], True), ("supervised", ["ref*"], False), ("full", [], False)],
)
def test_a_callback_is_asked_by_the_level(tmp_path, level, auto_approve, asks):
    shop, asked = Shop(tmp_path, risk_profile="r", auto_approve=auto_approve), []
    shop.settings(risk_profiles={"r": {"level": level}})

    async def approve(approval):
        asked.append(approval.text)
        return True

    assert shop.send(REFUND, reply(), approve=approve).ok
    assert (asked, shop.ran) == (["order_id: 7\namount: 30"] * asks, REFUNDED)


def test_answered_twice_at_once_it_runs_once(tmp_path):
    shop = Shop(tmp_path)
    (approval,) = shop.send(REFUND, history=[PastMessage("user", "I am Ana")]).pending

    async def twice(project):
        answers = (project.decide(approval.id, True) for _ in range(2))
        return await asyncio.gather(*answers, return_exceptions=True)

    first, second = shop.run(twice, reply())
    assert (first.ok, type(second), shop.ran) == (True, NotWaitingError, REFUNDED)
    assert "I am Ana" in shop.requests[0].prompt
    assert not list((tmp_path / ".reyn/approvals").iterdir())


def test_an_approval_holds_once(tmp_path):
    shop = Shop(tmp_path)
    (first,) = shop.send(REFUND).pending
    (second,) = shop.decide(first, True, REFUND).pending
    assert (shop.approvals, shop.ran) == ([second], REFUNDED)
    with pytest.raises(NotWaitingError):
        shop.decide(first, True)
    assert shop.decide(second, True, reply("Both.")).ok
    assert (shop.ran, history(shop)[-1]) == (REFUNDED * 2, "Both.")


def test_asking_again_makes_no_second_approval(tmp_path):
    shop = Shop(tmp_path)
    shop.send(REFUND)
    again = act(*REFUND["ops"], *call("order", order_id="7")["ops"])
    for options in ({}, {"history": []}, {"approve": yes}):
        (failure,) = shop.send(again, reply(), text="Any news?", **options).failures
        assert failure.endswith("the same is already waiting for approval")
    assert "Do not ask for it again" in shop.requests[0].prompt
    assert shop.ran == [("order", "7", None)] * 3
    shop.send(call("refund", order_id="8", amount=30))
    shop.send(REFUND, conversation="other")
    assert len(shop.approvals) == 3


def test_a_decision_runs_once_all_its_approvals_are_answered(tmp_path):
    shop = Shop(tmp_path)
    both = act(*REFUND["ops"], *call("refund", order_id="8", amount=1)["ops"])
    first, second = shop.send(both).pending
    assert shop.decide(second, False).pending == (first,)
    assert not shop.ran
    assert [r.status for r in shop.decide(first, True, reply()).op_results] == ["ok", "denied"]
    assert shop.ran == REFUNDED


def test_it_crosses_hops_and_finished_delegates_are_not_asked_again(tmp_path):
    shop = Shop(tmp_path, tools=[])
    for name in ("desk", "billing", "tech"):
        shop.agent(name, tools=["refund"])
    scripts = {"desk": consult("billing", "tech"), "billing": REFUND, "tech": "It is broken."}
    stopped = shop.send(hand_over("desk") | {"reply_text": "One moment."}, agents=scripts)
    assert (stopped.route, stopped.reply) == (["default", "desk", "billing", "tech"], "One moment.")
    assert stopped.pending[0].agent == "billing"
    result = shop.decide(stopped.pending[0], True, agents={"billing": "Paid.", "desk": "Sorted."})
    assert (result.ok, result.text, shop.ran) == (True, "One moment.\n\n[desk] Sorted.", REFUNDED)
    assert "It is broken." in shop.last_message
    assert history(shop)[-1] == result.text
    assert history(shop, "billing") == ["go"]


@pytest.mark.parametrize("gone", ["tool", "level", "group", "edge", "signature"])
def test_a_grant_that_is_gone_by_then_runs_nothing(tmp_path, gone):
    shop = Shop(tmp_path, tools=[])
    shop.agent("billing", tools=["*"])
    shop.guests(tools=["refund"])
    (approval,) = shop.send(hand_over("billing"), REFUND, user="ana").pending
    if gone == "tool":
        shop.agent("billing", tools=["order"])
    elif gone == "level":
        shop.write("reyn.local.yaml", "risk_profiles: {r: {level: readonly}}")
        shop.agent("billing", tools=["*"], risk_profile="r")
    elif gone == "group":
        shop.guests(tools=["order"])
    elif gone == "edge":
        shop.agent("billing", tools=["*"], enabled=False)
    else:
        shop.code("@tool\ndef refund(order_id: str, cents: int = 1): ran('new')")
    result = shop.decide(approval, True, *[reply("Refunded!")] * (gone != "edge"))
    assert (result.ok, shop.ran, shop.approvals) == (False, [], [])


def test_a_sender_who_has_been_removed_gets_nothing(tmp_path):
    shop = Shop(tmp_path)
    shop.guests(tools=["refund"])
    (approval,) = shop.send(REFUND, user="ana").pending
    shop.guests(tools=["refund"], ignore=["ana"])
    with pytest.raises(InputError, match="Nothing was run"):
        shop.decide(approval, True)
    assert (shop.ran, shop.approvals) == ([], [])


def test_only_a_group_that_approves_can_answer(tmp_path):
    shop = Shop(tmp_path)
    shop.guests(tools=["refund"], access="write")
    (approval,) = shop.send(REFUND, user="ana").pending
    with pytest.raises(NotWaitingError):
        shop.decide(approval, True, by="ana")
    with pytest.raises(InputError, match="True or False"):
        shop.decide(approval, "no")
    assert (approval.user, shop.ran) == ("ana", [])
    assert shop.decide(approval, True, reply(), by="boss").ok


def test_it_expires(tmp_path):
    shop = Shop(tmp_path)
    shop.settings(limits={"tools": {"approval_hours": 0.01 / 3600}})
    (approval,) = shop.send(REFUND).pending
    time.sleep(0.02)
    with pytest.raises(NotWaitingError, match="expired"):
        shop.decide(approval, True)
    shop.send(reply())
    assert "Nobody answered in time" in shop.requests[0].prompt
    assert (shop.ran, shop.approvals) == ([], [])
    assert not list((tmp_path / ".reyn/approvals").iterdir())


def test_a_write_waits_too_and_destroys_nothing_that_was_added_meanwhile(tmp_path):
    shop = Shop(tmp_path, workspace={"path": "notes"})
    shop.write("notes/a.md", "old")
    write = reply("Written.", ops=[op("write", "a.md", content="new")])
    stopped = shop.send(act(op("read", "a.md")), write)
    (approval,) = stopped.pending
    assert "Written" not in stopped.text
    assert approval.as_json()["arguments"] == {"path": f"{tmp_path}/notes/a.md", "content": "new"}
    shop.write("notes/a.md", "old, and more")
    assert not shop.decide(approval, True, reply()).ok
    assert (tmp_path / "notes/a.md").read_text() == "old, and more"
    (approval,) = shop.send(act(op("read", "a.md")), write).pending
    assert shop.decide(approval, True).text == "Written."
    assert (tmp_path / "notes/a.md").read_text() == "new"


def test_a_model_that_fails_after_the_call_does_not_hide_it(tmp_path):
    shop = Shop(tmp_path)
    result = shop.decide(shop.send(REFUND).pending[0], True, error())
    assert "By then it called refund" in result.failures[0]
    assert (shop.ran, shop.approvals) == (REFUNDED, [])


def test_a_process_that_dies_in_an_approved_call_never_repeats_it(tmp_path, server):
    code = "@tool\ndef refund(order_id: str, amount: int): ran('began'); __import__('os')._exit(9)"
    shop = Shop(tmp_path, code)
    shop.settings(model="openai/test", api_base=server.url)
    server.answer(REFUND)
    stopped = cli(tmp_path, "chat", "-m", "go")
    (approval,) = shop.approvals
    assert (stopped.returncode, stopped.stdout) == (1, "")
    assert f"reyn approvals approve {approval.id}" in stopped.stderr
    assert cli(tmp_path, "approvals", "approve", approval.id).returncode == 9
    result = shop.decide(approval, True)
    assert "may have happened" in result.failures[0]
    assert (shop.ran, shop.approvals) == ([("began",)], [])


def test_a_refusal_holds_though_the_call_no_longer_needs_approval(tmp_path):
    shop = Shop(tmp_path)
    (approval,) = shop.send(REFUND).pending
    shop.agent("default", tools=["*"], auto_approve=["refund"])
    result = shop.decide(approval, False, reply(), reason="fraud")
    assert result.failures == ("default did not call refund: a person declined it: fraud",)
    assert not shop.ran


def test_what_a_delegate_did_before_it_waits_is_told_to_the_user_and_to_both_agents(tmp_path):
    shop = Shop(tmp_path, ORDER_AND_REFUND + "@tool\ndef cancel(): ...", tools=[])
    shop.agent("billing", tools=["*"], auto_approve=["cancel"])
    stopped = shop.send(hand_over("billing"), call("cancel"), REFUND, text="Undo order 7")
    assert "By then it called cancel" in stopped.text
    shop.send(hand_over("billing"), reply("Not yet."), text="Any news?")
    front, billing = (request.prompt for request in shop.requests)
    assert "called cancel" in front
    assert '"tool":"cancel"' in billing
    assert 'approval of "refund" with {"order_id":"7","amount":30}' in billing

    shop.decide(stopped.pending[0], False, reply("Declined."))
    shop.send(hand_over("billing"), reply(), text="Why?")
    billing = shop.requests[1].prompt
    assert billing.index("Any news?") < billing.index("Undo order 7") < billing.index("Declined.")
    assert billing.count('"tool":"cancel"') == billing.count("was shown an error") == 1
    assert "still waits" not in billing


def test_an_approver_sees_the_defaults_and_a_null_that_counts_is_kept(tmp_path):
    shop = Shop(tmp_path, "@tool\ndef keep(days: int | None = 30, hard: bool = True): ran(days)")
    (approval,) = shop.send(call("keep", days=None, hard=None)).pending
    assert "days?: integer|null = 30" in shop.requests[0].prompt
    assert approval.text == "days: None\nhard: True"
    shop.decide(approval, True, reply())
    assert shop.ran == [(None,)]


def test_a_key_in_a_callers_history_is_not_kept_with_the_approval(tmp_path):
    shop = Shop(tmp_path)
    shop.write(".env", "SHOP_KEY=k3y-9f8e7d6c\n")
    assert shop.send(REFUND, history=[PastMessage("user", "use k3y-9f8e7d6c")]).pending
    kept = "".join(file.read_text() for file in (tmp_path / ".reyn/approvals").iterdir())
    assert "use [secret:SHOP_KEY]" in kept
