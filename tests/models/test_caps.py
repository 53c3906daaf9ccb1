"""Spend stays within a tenth of a cap, by the count of the server that bills it."""

import asyncio
import json
import shutil
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from router import Project
from router.errors import BudgetError, ModelError
from router.testing import reply
from tests.support import cli, estimate_tokens, http_error, json_lines


class Provider:
    """A response of so many tokens, which stops at a request's limit if it `obeys`."""

    def __init__(self, tokens, seconds=0.0, obeys=True):
        self.tokens, self.seconds, self.obeys = tokens, seconds, obeys
        self.bills = []

    def __call__(self, handler):
        limit = handler.body.get("max_tokens") if self.obeys else None
        written = min(self.tokens, limit or self.tokens)
        read = estimate_tokens("".join(m["content"] for m in handler.body["messages"]))
        self.bills.append(read + written)
        time.sleep(self.seconds)
        choice = {"message": {"content": json.dumps(reply())}}
        choice["finish_reason"] = "stop" if written == self.tokens else "length"
        usage = {"prompt_tokens": read, "completion_tokens": written}
        handler.json(200, {"choices": [choice], "usage": usage})


def cap(live, tokens):
    live.settings(cost={"daily_tokens": {"hard_limit": tokens}})


def ledger(live):
    return json_lines(live, ".reyn/spend/*.jsonl")


async def burst(live, count):
    async with Project.open(live.root) as project:
        turns = (project.session(conversation=f"c{n}").send("hi") for n in range(count))
        return await asyncio.gather(*turns, return_exceptions=True)


@pytest.mark.parametrize(
    ("tokens", "limit", "obeys"),
    [(4000, 50_000, True), (4000, 50_000, False), (30_000, 200_000, True), (4000, 3000, True)],
)
async def test_a_burst_of_long_answers_ends_near_the_cap(live, server, tokens, limit, obeys):
    cap(live, limit)
    server.answer(provider := Provider(tokens, 0.02, obeys))
    outcomes = await burst(live, 60)
    assert 0.8 * limit <= sum(provider.bills) <= 1.1 * limit
    assert {type(o) for o in outcomes if isinstance(o, Exception)} == {BudgetError}


async def test_a_cost_cap_holds_by_the_price_of_output(live, server):
    models = {"m": {"model": "openai/test", "price": {"input": 1, "output": 20}}}
    live.settings(model="m", models=models, cost={"monthly_cost_usd": {"hard_limit": 1}})
    server.answer(Provider(4000, 0.02))
    await burst(live, 60)
    assert 0.9 <= sum(c["input_tokens"] + 20 * c["output_tokens"] for c in ledger(live)) / 1e6 < 1.1


async def test_a_call_waits_for_those_under_way_and_is_not_refused_for_them(live, server):
    live.settings(model="m", models={"m": {"model": "openai/test", "max_tokens": 9000}})
    cap(live, 30_000)
    assert all(outcome.ok for outcome in await burst(live, 20))


def test_processes_see_each_others_calls(live, server):
    cap(live, 10_000)
    server.answer(provider := Provider(4000, 1.5))
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda n: cli(live.root, "chat", "-m", "hi"), range(4)))
    assert 8000 <= sum(provider.bills) <= 11_000


def test_a_killed_process_holds_nothing_back(live, server):
    cap(live, 9000)
    live.settings(limits={"llm": {"timeout": 20}})
    asked, over = threading.Event(), threading.Event()
    server.answer(lambda handler: (asked.set(), over.wait(30)), reply())
    command = [sys.executable, "-m", "router", "chat", "-m", "hi"]
    with subprocess.Popen(command, cwd=live.root, stdin=subprocess.DEVNULL) as process:
        asked.wait(30)
        process.kill()
    over.set()
    assert live.send("hi").ok


@pytest.mark.parametrize("how", ["moved", "deleted", "emptied", "copied"])
def test_the_cap_outlives_the_ledger(live, server, how):
    server.answer(provider := Provider(4000))
    folder = live.root / ".reyn/spend"
    with pytest.raises(BudgetError):
        for number in range(20):
            cap(live, 40_000)  # The project is opened anew, as at a reload.
            live.send("hi", conversation=f"c{number}")
            (file,) = folder.glob("*.jsonl")
            if how == "emptied":
                file.write_text("")
            elif how == "deleted":
                shutil.rmtree(folder)
            else:
                moved = file.rename(live.root / f"old-{number}")
                if how == "copied":
                    shutil.copy(moved, file)
    assert 36_000 <= sum(provider.bills) <= 44_000


def test_a_prompt_that_does_not_fit_is_not_sent(live, server):
    cap(live, 3000)
    with pytest.raises(BudgetError, match="daily_tokens"):
        live.send("word " * 4000)
    assert not server.requests


@pytest.mark.parametrize(("tokens", "calls"), [(12_000, 1), (40_000, 2)])
def test_a_long_answer_that_the_cap_affords_is_given(live, server, tokens, calls):
    cap(live, 120_000)
    server.answer(Provider(tokens))
    assert live.send("hi").ok
    assert len(server.requests) == calls


def test_far_from_the_cap_a_request_is_as_without_one(live, server):
    cap(live, 1_000_000)
    live.send("hi")
    assert "max_tokens" not in server.requests[0]


def test_a_model_that_refuses_the_limit_is_asked_without(live, server):
    def respond(handler):
        refuses = handler.body.get("max_tokens", 0) > 4096
        (http_error(400, "too large") if refuses else Provider(10))(handler)

    cap(live, 100_000)
    server.answer(respond)
    assert live.send("one").ok
    assert live.send("two").ok
    assert ["max_tokens" in body for body in server.requests] == [True, False, False]


@pytest.mark.parametrize("seconds", [0, 1])
def test_a_stream_that_breaks_or_times_out_is_charged_for_what_came(live, server, seconds):
    text = json.dumps(reply("word " * 600))[:-5]
    live.settings(limits={"llm": {"timeout": 0.7}})
    server.answer(lambda handler: (handler.stream(text), time.sleep(seconds)))
    with pytest.raises(ModelError):
        live.send("hi", on_text=lambda text: None)
    assert [charge["output_tokens"] for charge in ledger(live)] == [estimate_tokens(text)]


def test_an_answer_lost_unseen_is_charged_as_the_last_one_and_a_refusal_is_free(live, server):
    server.answer(Provider(4000), lambda h: h.connection.close(), http_error(503), reply())
    live.send("one")
    live.send("two")
    assert [charge["output_tokens"] for charge in ledger(live)] == [4000, 4000, 10]


def test_a_server_that_is_down_costs_nothing(live):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        live.settings(api_base=f"http://127.0.0.1:{closed.getsockname()[1]}/v1")
        with pytest.raises(ModelError):
            live.send("hi")
    assert not ledger(live)
