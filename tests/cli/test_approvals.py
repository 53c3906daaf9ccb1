"""`reyn approvals`, and what the other commands show of a turn that waited."""

import csv
import json
from pathlib import Path

import pytest

from router.testing import call, hand_over, reply
from tests.shop import open_shop, ran
from tests.support import cli, invoke, printed, send_anew

WHY = "broken " * 300 + "at last"


@pytest.fixture
def waiting(live, server):
    """The id of a refund that billing waits to make."""
    open_shop(live)
    refund = call("refund", order_id="7", amount=20, why=WHY)
    server.answer(hand_over("billing"), call("order", order_id="7"), refund, reply("All settled"))
    return send_anew(live.root, "Refund order 7").pending[0].id


def test_the_list_shows_every_argument(live, waiting):
    (listed,) = json.loads(printed(live, "approvals", "list", "--json"))
    assert (listed["id"], listed["agent"], listed["tool"]) == (waiting, "billing", "refund")
    text = printed(live, "approvals", "list")
    assert text.startswith(waiting) and WHY in text and "amount: 20" in text
    assert "warning approvals   1 approval is waiting" in printed(live, "doctor")


def test_approving_runs_it_once_and_prints_the_reply(live, waiting):
    done = cli(live.root, "approvals", "approve", waiting)
    assert (done.returncode, done.stdout) == (0, "[billing] All settled\n")
    assert "billing called refund" in done.stderr
    _, failure = invoke("approvals", "approve", waiting, "--project", live.root)
    assert "may have been answered" in str(failure)
    assert (ran(live), printed(live, "approvals", "list")) == (["order 7", "refund 7"], "")


def test_a_denial_is_no_error(live, server, waiting):
    done = cli(live.root, "approvals", "deny", waiting, "--reason", "too late")
    assert (done.returncode, ran(live)) == (0, ["order 7"])
    assert "Note: " in done.stderr and "Error" not in done.stderr
    assert "too late" in json.dumps(server.requests[-1])


def test_a_turn_that_fails_after_a_denial_is_one(live, server, waiting):
    server.answer("prose")
    stdout, failure = invoke("approvals", "deny", waiting, "--json", "--project", live.root)
    assert (json.loads(stdout)["ok"], failure.code) == (False, 1)


def test_another_model_can_finish_the_turn(live, server, waiting):
    printed(live, "approvals", "approve", waiting, "--model", "openai/other")
    assert server.requests[-1]["model"] == "other"


def test_a_chain_that_went_on_is_one_story_and_one_case(live, waiting):
    printed(live, "approvals", "approve", waiting)
    tree = printed(live, "events", "--chain", "last")
    parts = [
        "called order",
        f"waits for approval {waiting}",
        "went on",
        "approved",
        "called refund",
    ]
    assert [part for part in parts if tree.count(part) != 1] == []
    assert tree.index("called order") < tree.index("went on") < tree.index("called refund")
    with Path(printed(live, "cases").strip()).open(encoding="utf-8-sig") as file:
        (row,) = csv.DictReader(file)
    assert (row["message"], row["route"]) == ("Refund order 7", "billing")
