import asyncio
import json
from datetime import UTC, datetime, timedelta

import pytest

from router.errors import BudgetError
from router.testing import delay, hand_over, reply
from tests.support import cli


def test_cost_is_by_day_agent_and_model_and_an_unknown_price_is_not_zero(live, server):
    live.settings(model="openai/gpt-6-luna")
    live.agent("chef", model="openai/homemade")
    server.answer(hand_over("chef"), reply())
    cli(live.root, "chat", "-m", "hi")
    chef, front = json.loads(cli(live.root, "cost", "--json").stdout)
    assert (chef["model"], chef["cost_usd"], chef["input_tokens"]) == ("openai/homemade", None, 100)
    assert front["cost_usd"] == pytest.approx(100 * 1e-7 + 10 * 5e-7)
    assert "+ unknown" in cli(live.root, "chat", stdin="/cost\n").stderr


@pytest.mark.parametrize("cap", [{"daily_tokens": 200}, {"monthly_cost_usd": 2.5e-5}])
def test_a_cap_holds_across_processes_and_refuses_before_the_call(live, server, cap):
    live.settings(
        model="openai/gpt-6-luna", cost={key: {"hard_limit": n} for key, n in cap.items()}
    )
    live.send("one")
    assert cli(live.root, "chat", "-m", "two").returncode == 0
    with pytest.raises(BudgetError, match=f"cost.{min(cap)} is reached"):
        live.send("three")
    live.write("c.csv", "message,route\nhi,default")
    assert "is reached" in cli(live.root, "eval", "c.csv").stderr
    assert "is reached" in cli(live.root, "eval", "c.csv", "--model", "").stderr
    assert len(server.requests) == 2


def spend_yesterday(reyn, tokens):
    """In this month's file even on the 1st, since the ledger opens no other."""
    today = datetime.now(UTC).date()
    charge = {"day": str(today - timedelta(days=1)), "agent": "a", "model": "m"}
    charge |= {"input_tokens": tokens, "output_tokens": 0}
    reyn.write(f".reyn/spend/{today:%Y-%m}.jsonl", json.dumps(charge) + "\n")


async def test_yesterday_counts_for_no_daily_cap_and_a_burst_cannot_pass_it(reyn):
    reyn.settings(cost={"daily_tokens": {"hard_limit": 1000}})
    spend_yesterday(reyn, 9999)
    reyn.script(lambda request: delay(0.01))
    turns = (reyn.asend("hi", conversation=f"c{n}") for n in range(50))
    await asyncio.gather(*turns, return_exceptions=True)
    assert 1 <= len(reyn.requests) <= 3


def test_yesterday_counts_for_a_monthly_cap(reyn):
    reyn.settings(cost={"monthly_tokens": {"hard_limit": 1000}})
    spend_yesterday(reyn, 9999)
    with pytest.raises(BudgetError, match=r"cost\.monthly_tokens is reached: 9,999 of"):
        reyn.send("hi")


def test_a_cost_cap_refuses_a_model_with_no_price(live, server):
    live.settings(cost={"daily_cost_usd": {"hard_limit": 5}})
    with pytest.raises(BudgetError, match="price of openai/test is unknown"):
        live.send("hi")
    assert not server.requests
