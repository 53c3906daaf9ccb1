"""The desk's tests. The model is scripted, so they need no key and no network."""

from pathlib import Path

import pytest

from router.testing import Sandbox, act, call, hand_over, recall, remember, reply


@pytest.fixture
def ledger(tmp_path, monkeypatch):
    monkeypatch.setenv("SHOP_LEDGER", str(path := tmp_path / "refunds.jsonl"))
    return path


@pytest.fixture
def desk(ledger):
    with Sandbox(Path(__file__).parent.parent) as sandbox:
        yield sandbox


def ask_for_refund(desk, order_id, amount, **options):
    desk.script(
        default=hand_over("billing"),
        billing=[call("refund", order_id=order_id, amount=amount), reply()],
    )
    return desk.send(f"Refund ${amount} of order {order_id}", **options)


def test_returns_reads_what_the_look_up_gives(desk):
    desk.tool("order", {"status": "lost at sea"})
    desk.script(default=hand_over("returns"), returns=[call("order", order_id="1003"), "Sorry."])
    assert desk.send("Where is order 1003?").route == ["default", "returns"]
    assert "lost at sea" in desk.requests[-1].messages[-1].content


def test_tech_finds_the_policy(desk):
    desk.script(default=hand_over("tech"), tech=[act(recall("kettle", "docs")), "Descale it."])
    desk.send("My kettle switches off early")
    assert "vinegar" in desk.requests[-1].messages[-1].content


def test_returns_cannot_refund(desk):
    desk.script(returns=[call("refund", order_id="1001", amount=89), "Please ask billing."])
    desk.send("Refund order 1001", agent="returns", approve=True)
    assert desk.calls == []


def test_a_refund_waits_for_approval(desk, ledger):
    desk.allow_tools("refund")
    (approval,) = ask_for_refund(desk, "1001", 20).pending
    assert approval.arguments == {"order_id": "1001", "amount": 20}
    assert not ledger.exists()
    assert desk.decide(approval.id, True).ok
    assert len(ledger.read_text().splitlines()) == 1


def test_a_refund_that_is_denied_is_not_paid(desk, ledger):
    desk.allow_tools("refund")
    assert not ask_for_refund(desk, "1001", 20, approve=False).ok
    assert not ledger.exists()


@pytest.mark.parametrize(
    ("order_id", "amount", "reason"),
    [
        ("9999", 20, "there is no order 9999"),
        ("1001", 89.01, "only $89.00 of order 1001 is left"),
        ("1001", -5, "above 0"),
        ("1001", 0.001, "whole cents"),
    ],
)
def test_the_shop_refuses_a_wrong_refund_even_if_approved(desk, ledger, order_id, amount, reason):
    desk.allow_tools("refund")
    assert reason in ask_for_refund(desk, order_id, amount, approve=True).text
    assert not ledger.exists()


def test_refunds_never_add_up_to_more_than_was_paid(desk):
    desk.allow_tools("refund")
    assert ask_for_refund(desk, "1001", 80, approve=True).ok
    assert "only $9.00" in ask_for_refund(desk, "1001", 10, approve=True).text


def as_customer(user):
    """With the agents, tools and documents that the daemon gives them."""
    return {"user": user, "channel": "http.main/shop"}


def test_a_customer_is_answered_from_the_policies_and_sees_no_label(desk):
    desk.script(default=hand_over("returns"), returns=[act(recall("returns", "docs")), "30 days."])
    assert desk.send("How long can I wait?", **as_customer("ana")).text == "30 days."
    assert "within 30 days" in desk.requests[-1].prompt


@pytest.mark.parametrize(("user", "is_shown"), [("ana", True), ("ben", False)])
def test_a_customer_sees_only_their_own_orders(desk, user, is_shown):
    desk.allow_tools("order")
    desk.script(default=hand_over("returns"), returns=[call("order", order_id="1001"), "Here."])
    desk.send("Where is order 1001?", **as_customer(user))
    assert ("Headphones" in desk.requests[-1].prompt) == is_shown


def test_what_a_customer_says_is_remembered_for_them_alone(desk):
    desk.script(remember("Address", "The user lives at 4 Quay Road"), "Hello.", "Hello.")
    desk.send("I live at 4 Quay Road", **as_customer("ana"))
    for user, is_shown in (("ana", True), ("ben", False)):
        desk.send("Hello", conversation="the next day", **as_customer(user))
        assert ("Quay Road" in desk.requests[-1].prompt) == is_shown
