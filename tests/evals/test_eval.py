import json

import pytest

from router.testing import act, hand_over, op, remember, reply
from tests.evals.conftest import as_csv, by_subject, routing_by
from tests.support import cli, http_error, read


def test_figures_come_from_the_requests_that_chat_sends_with_no_effect(live, server, run):
    live.remember("X", "a fact")
    server.answer(routing_by(lambda s, last: by_subject(s, last).replace("travel", "billing")))
    result = run("eval", "cases.csv", "--fail-under", 0.7)
    assert (result["cases"], result["errors"], result["model_calls"]) == (30, 0, 30)
    assert (result["accuracy"], *result["interval"]) == pytest.approx(
        (0.667, 0.488, 0.808), abs=0.001
    )
    assert result["agents"]["billing"] == {"cases": 10, "precision": 0.5, "recall": 1.0}
    assert result["confusions"] == [{"expected": "travel", "got": "billing", "count": 10}]
    assert (result["cost_usd"], result["input_tokens"]) == (None, 3000)
    assert "under 70.0%" in result["failure"]
    assert not [*live.root.rglob("history.jsonl"), *live.events()]
    scored = list(server.requests)
    cli(live.root, "chat", "-m", result["failures"][0]["message"])
    assert server.requests[30] in scored


def test_saves_history_and_replies_are_checked_and_only_a_reply_runs_the_delegate(
    live, server, run
):
    rows = [
        ["hello", "default", "", "no"],
        ["and you?", "billing", "user: earlier\nagent: yes"],
        ["refund", "billing", "", "", "FIVE days"],
    ]
    live.write("c.csv", as_csv(rows))
    server.answer(
        remember("A", "b"), hand_over("billing"), hand_over("billing"), reply("Five days")
    )
    result = run("eval", "c.csv", "--concurrency", 1)
    assert (result["model_calls"], result["wrong_saves"], result["route_accuracy"]) == (4, 1, 1)
    assert [failure["where"] for failure in result["failures"]] == ["row 2"]
    assert server.requests[1]["messages"][1]["content"] == "earlier"
    assert not (live.root / ".reyn/memory").exists()


@pytest.mark.parametrize(
    ("path", "saves"),
    [(".reyn/memory/a.md", 1), (".reyn/agents/default/workspace/memory/a.md", 0)],
)
def test_only_a_write_to_a_layer_counts_as_a_save(live, server, run, path, saves):
    server.answer(act(op("write", path, content="a")))
    assert run("eval", "cases.csv", "--limit", 1)["saves"] == saves


def test_rate_limits_are_errors_apart_from_wrong_routes_and_are_not_cached(live, server, run):
    live.settings(limits={"llm": {"max_retries": 0}})
    right = routing_by(by_subject)
    server.answer(*[http_error(429)] * 4, right)
    first, second = run("eval"), run("eval")
    assert (first["errors"], first["accuracy"], "failed 4 times" in first["failure"]) == (
        4,
        1,
        True,
    )
    assert (second["errors"], second["model_calls"], second["failure"]) == (0, 4, "")


def test_repeats_and_other_peers_have_their_own_cache_entries(live, server, run):
    server.answer(reply(), routing_by(by_subject))
    result = run("eval", "cases.csv", "--repeat", 3, "--concurrency", 1)
    assert (result["model_calls"], result["stability"]) == (90, 29 / 30)
    assert run("eval", "cases.csv", "--repeat", 3)["model_calls"] == 0
    live.agent("legal", role="The legal role")
    assert run("eval")["model_calls"] == 30


def test_caps_stop_a_run_that_can_be_resumed(live, server, run):
    capped = run("eval", "cases.csv", "--max-calls", 7)
    assert (len(server.requests), capped["not_run"], "cap" in capped["failure"]) == (7, 23, True)
    assert "set its `price`" in run("eval", "cases.csv", "--max-cost", 1)["failure"]
    live.settings(
        model="m", models={"m": {"model": "openai/test", "price": {"input": 1000, "output": 0}}}
    )
    assert run("eval", "cases.csv", "--max-cost", 0.25)["cost_usd"] == pytest.approx(0.3)
    assert run("eval")["model_calls"] == 20


def test_a_bad_row_or_key_spends_next_to_nothing(live, server, run):
    live.write("bad.csv", "message,route\nhi,billing\nhi,nobody")
    assert "row 3" in run("eval", "bad.csv")["failure"]
    assert not server.requests
    server.answer(http_error(401))
    assert "401" in run("eval", "cases.csv", "--concurrency", 2)["failure"]
    assert len(server.requests) <= 2


def test_two_prompt_folders_compare_and_the_report_keeps_text_as_text(live, server, run):
    live.write("cases.csv", read(live, "cases.csv") + "=<script>alert(1)</script>,travel\n")
    live.write("new/classify.j2", "You are default. Try hard.")
    server.answer(routing_by(lambda system, last: "hard" in system and by_subject(system, last)))
    page = live.root / "report.html"
    result = run("eval", "cases.csv", "--against-prompts", live.root / "new", "--report", page)
    comparison = result["comparison"]
    assert (len(comparison["better"]), comparison["worse"], comparison["significant"]) == (
        20,
        [],
        True,
    )
    assert "=&lt;script&gt;" in page.read_text()
    assert "<script" not in page.read_text()
    assert (
        "more than noise" in cli(live.root, "eval", "cases.csv", "--against-prompts", "new").stdout
    )


def test_real_turns_become_private_cases(live, server, run):
    server.answer(hand_over("billing"), reply("Refunded"), remember("A", "b"), reply())
    cli(
        live.root,
        "chat",
        "-m",
        "=SUM(A1) refund my order",
        "-m",
        "I keep bees in my garden",
        "-m",
        "and why?",
    )
    path = cli(live.root, "cases").stdout.strip()
    assert "/.reyn/cases/" in path
    assert read(live, path).splitlines()[1:] == [
        "'=SUM(A1) refund my order,billing,,no,,yes",
        "I keep bees in my garden,default,,yes,,yes",
        'and why?,default,"[""I keep bees in my garden"",""Saved.""]",no,,yes',
    ]
    run("eval", path, "--concurrency", 1)
    assert json.dumps(server.requests[4]["messages"][-1]).endswith('\\n=SUM(A1) refund my order"}')


def test_unusable_output_is_wrong_and_is_asked_for_as_often_as_in_chat(server, run):
    server.answer("prose")
    result = run("eval", "cases.csv", "--limit", 2)
    assert (result["accuracy"], result["errors"], result["model_calls"]) == (0, 0, 6)
    assert result["input_tokens"] == 600


def test_a_server_that_never_answers_ends_the_run_at_once(server, run):
    server.answer(lambda handler: handler.connection.close())
    assert "connection" in run("eval", "cases.csv", "--concurrency", 1)["failure"]
    assert len(server.requests) <= 8
