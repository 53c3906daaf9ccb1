import asyncio
import json

import pytest

from router import Project
from router.errors import BudgetError
from router.testing import ScriptedModel, delay, hand_over, reply


def test_cost_is_by_day_agent_and_model_and_an_unknown_price_is_not_zero(served, server):
    served.settings(model="openai/gpt-4o")
    served.agents("chef", model="openai/homemade")
    server.answer(hand_over("chef"), reply())
    served.reyn("chat", "-m", "hi")
    chef, front = json.loads(served.reyn("cost", "--json").stdout)
    assert (chef["model"], chef["cost_usd"], chef["input_tokens"]) == ("openai/homemade", None, 100)
    assert front["cost_usd"] == pytest.approx(100 * 2.5e-6 + 10 * 1e-5)
    assert "+ unknown" in served.reyn("chat", stdin="/cost\n").stderr


@pytest.mark.parametrize("cap", [{"daily_tokens": 200}, {"monthly_cost_usd": 0.0006}])
async def test_a_cap_holds_across_processes_and_refuses_before_the_call(served, server, cap):
    served.settings(model="openai/gpt-4o", cost={key: {"hard_limit": n} for key, n in cap.items()})
    async with Project.open(served.root) as project:
        await project.session().send("one")
        assert served.reyn("chat", "-m", "two").returncode == 0
        with pytest.raises(BudgetError, match=f"cost.{min(cap)} is reached"):
            await project.session().send("three")
    served.write("c.csv", "message,route\nhi,default")
    assert "is reached" in served.reyn("eval", "c.csv").stderr
    assert "is reached" in served.reyn("eval", "c.csv", "--model", "").stderr
    assert len(server.requests) == 2


async def test_yesterday_counts_for_no_daily_cap_and_a_burst_cannot_pass_it(site):
    site.settings(cost={"daily_tokens": {"hard_limit": 1000}})
    old = {
        "day": "2001-01-01",
        "agent": "a",
        "model": "m",
        "input_tokens": 9999,
        "output_tokens": 0,
    }
    site.write(".reyn/spend/2001-01.jsonl", json.dumps(old))
    model = ScriptedModel(lambda request: delay(0.01))
    async with Project.open(site.root, model=model) as project:
        turns = (project.session(conversation=f"c{n}").send("hi") for n in range(50))
        await asyncio.gather(*turns, return_exceptions=True)
    assert 1 <= len(model.requests) <= 3


async def test_a_cost_cap_refuses_a_model_with_no_price(served, server):
    served.settings(cost={"daily_cost_usd": {"hard_limit": 5}})
    with pytest.raises(BudgetError, match="price of openai/test is unknown"):
        await served.send("hi")
    assert not server.requests
