"""An evaluation follows a turn as chat does, and keeps only whole answers."""

import json

import pytest

from router.testing import act, hand_over, op, recall, remember, reply
from tests.evals.conftest import as_csv, by_subject, routing_by
from tests.support import http_error, json_lines

SEARCH = act(recall("refund", "docs"))


@pytest.fixture
def score(live, run):
    live.write("docs/refunds.md", "A refund is for the zebra desk.")
    live.settings(docs=["docs"], limits={"llm": {"max_retries": 0}})

    def scored(*rows, options=()):
        live.write("c.csv", as_csv(rows or [["refund", "billing"]]))
        return run("eval", "c.csv", "--concurrency", 1, *options)

    return scored


@pytest.mark.parametrize("options", [(), ("--no-cache",)])
def test_a_search_is_followed_to_its_hand_over_and_no_further(live, server, score, options):
    server.answer(SEARCH, hand_over("billing"), SEARCH, hand_over("billing"), reply())
    result = score(options=options)
    assert (result["accuracy"], result["model_calls"], result["input_tokens"]) == (1, 2, 200)
    assert result["cached_calls"] == 0
    assert live.send("refund").route == ["default", "billing"]
    assert "zebra" in json.dumps(server.requests[1])
    assert server.requests[:2] == server.requests[2:4]


def test_every_agent_of_a_later_decision_is_in_the_route(server, score):
    server.answer(SEARCH, hand_over("travel", "billing"))
    assert score()["confusions"][0]["got"] == "billing+travel"
    assert len(server.requests) == 2


def test_a_reply_whose_op_fails_is_followed(server, score):
    server.answer(reply("Done", ops=[op("delete", "missing.md")]), hand_over("billing"))
    assert score()["accuracy"] == 1


def test_a_later_save_counts_and_reaches_no_other_case_nor_the_project(live, server, score):
    write = act(op("write", "walrus.md", content="a"))
    server.answer(write, remember("Bees", "keeps bees"), SEARCH, reply())
    result = score(["one", "default", "", "yes"], ["two", "default", "", "no"])
    assert (result["accuracy"], result["model_calls"]) == (1, 4)
    assert "keeps bees" not in json.dumps(server.requests[2:])
    assert (live.memory(), live.files(), live.events()) == ({}, {}, [])


def test_a_workspace_elsewhere_is_not_written(live, server, score, tmp_path):
    live.agent("default", workspace={"path": str(tmp_path)})
    server.answer(act(op("write", "a.md", content="a")), hand_over("billing"))
    assert score()["accuracy"] == 1
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("then", "errors", "accuracy"), [(http_error(500), 1, None), ("prose", 0, 0), (SEARCH, 0, 0)]
)
def test_a_turn_that_fails_after_a_search_is_not_right(server, score, then, errors, accuracy):
    server.answer(SEARCH, then)
    result = score(["refund", "default"])
    assert (result["errors"], result["accuracy"]) == (errors, accuracy)


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("", "stop"),
        (" \n", "stop"),
        ("<think>hm</think>", "stop"),
        ('{"intent": "del', "stop"),
        ("Well", "length"),
        ("Well", "content_filter"),
    ],
)
def test_an_answer_that_is_not_whole_is_asked_for_again(server, score, text, reason):
    server.answer(lambda handler: handler.complete(text, reason))
    assert score()["accuracy"] == 0
    server.answer(hand_over("billing"))
    assert score()["accuracy"] == 1


def test_an_empty_answer_in_an_old_cache_is_not_used(live, server, score):
    server.answer(hand_over("billing"))
    score()
    (cache,) = (live.root / ".reyn/cache").glob("*.jsonl")
    ((key, answer),) = json_lines(live, ".reyn/cache/*.jsonl")
    cache.write_text(json.dumps([key, answer | {"text": ""}]) + "\n")
    assert score()["cached_calls"] == 0


def test_a_server_that_recovers_is_no_gain_of_tuning(server, run):
    server.answer(*[""] * 6, routing_by(by_subject))
    assert "empty" in run("tune", "cases.csv", "--match", "words", "--concurrency", 1)["failure"]
