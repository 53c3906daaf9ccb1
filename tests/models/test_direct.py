import json
import os
import time
import traceback

import pytest

from router import Project
from router.errors import ConfigError, ContextOverflowError, DecisionError, ModelError
from router.testing import act, op, remember, reply
from tests.support import ModelServer, http_error, stored_text

KEY = "sk-test-0123456789abcdef"


def test_a_turn_sends_a_strict_schema_and_counts_tokens(live, server):
    result = live.send("hi")
    (request,) = server.requests
    assert (result.text, result.usage.input_tokens, result.usage.output_tokens) == (
        "hello",
        100,
        10,
    )
    assert set(request) == {"model", "messages", "response_format"}
    assert request["model"] == "test"
    assert request["response_format"]["json_schema"]["strict"] is True


@pytest.mark.parametrize(
    "nothing",
    [
        "",
        lambda h: h.complete(None),
        lambda h: h.json(200, {"choices": []}),
        lambda h: h.complete(None, reasoning_content=json.dumps(reply("a draft"))),
    ],
)
def test_empty_output_gets_one_reask_without_an_empty_message(live, server, nothing):
    server.answer(nothing, reply("real"))
    assert live.send("hi").text == "real"
    _, second = server.requests
    assert all(message["content"] for message in second["messages"])
    assert "empty" in second["messages"][-1]["content"]
    assert second["messages"][-1]["content"].endswith("\nhi")


@pytest.mark.parametrize("cut", [None, -12])
def test_a_write_cut_off_by_length_is_an_error_and_writes_nothing(live, server, cut):
    text = json.dumps(act(op("write", "a.txt", content="a long text")))[:cut]
    server.answer(lambda h: h.complete(text, "length"))
    with pytest.raises(DecisionError, match="cut off"):
        live.send("write it")
    assert len(server.requests) == 1
    assert not (live.root / ".reyn/agents/default/workspace").exists()


def test_a_refusal_is_an_error_without_a_reask(live, server):
    server.answer(lambda h: h.complete(None, refusal="I cannot"))
    with pytest.raises(DecisionError, match="declined"):
        live.send("hi")
    assert len(server.requests) == 1


def test_429_is_retried_as_often_as_allowed_and_after_the_time_asked(live, server):
    live.settings(limits={"llm": {"max_retries": 2}})
    server.answer(http_error(429, Retry_After="0.1"))
    with pytest.raises(ModelError, match="HTTP 429"):
        live.send("hi")
    first, second, third = server.times
    assert min(second - first, third - second) >= 0.1


def test_a_retry_after_beyond_the_deadline_is_not_waited_for(live, server):
    server.answer(http_error(429, Retry_After="Fri, 01 Jan 2100 00:00:00 GMT"))
    with pytest.raises(ModelError, match="HTTP 429"):
        live.send("hi")
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    "fault", [http_error(503), lambda h: h.connection.close(), lambda h: h.json(200, "<html>")]
)
def test_a_passing_fault_is_retried(live, server, fault):
    server.answer(fault, reply("back"))
    assert live.send("hi").text == "back"


def test_401_is_one_request_and_names_the_variable_but_not_the_key(live, server):
    live.settings(api_key_env="SMALL_MODEL")
    live.write(".env", f"\ufeffSMALL_MODEL={KEY}\r\n")
    server.answer(http_error(401, f"Incorrect API key provided: {KEY}"))
    with pytest.raises(ModelError, match="SMALL_MODEL") as raised:
        live.send("hi")
    assert [headers["Authorization"] for headers in server.headers] == [f"Bearer {KEY}"]
    assert KEY not in "".join(traceback.format_exception(raised.value)) + stored_text(live)


def test_a_key_reaches_no_prompt_or_record(live, server):
    os.environ["OPENAI_API_KEY"] = KEY
    live.write("REYN.md", f"The key is {KEY}")
    live.file("k.txt", KEY)
    server.answer(act(op("read", "k.txt")), reply("done"))
    live.send(f"my key is {KEY}")
    (live.root / ".reyn/agents/default/workspace/k.txt").unlink()
    assert KEY not in json.dumps([server.requests, server.headers]) + stored_text(live)


def test_a_models_own_endpoint_does_not_get_the_projects_key(live, server):
    os.environ["MAIN_KEY"] = KEY
    other = {"model": "small", "api_base": server.url}
    live.settings(api_key_env="MAIN_KEY", models={"other": other}, model="other")
    live.send("hi")
    assert "Authorization" not in server.headers[0]


def test_a_missing_key_is_named_before_any_request(live):
    live.settings(model="openai/gpt-6-luna", api_base=None)
    with pytest.raises(ConfigError, match="set OPENAI_API_KEY"):
        live.send("hi")


def test_the_deadline_holds_against_a_server_that_trickles(live, server):
    def trickle(handler):
        handler.start(200, "application/json")
        for _ in range(1000):
            handler.wfile.write(b" ")
            time.sleep(0.01)

    live.settings(limits={"llm": {"timeout": 0.2}})
    server.answer(trickle)
    with pytest.raises(ModelError, match=r"no whole answer in 0\.2 s"):
        live.send("hi")


def test_a_stream_cut_midway_is_an_error_and_is_not_stored(live, server):
    whole = json.dumps(reply("The first half, and the second", remember=[], ops=[]))
    server.answer(lambda h: h.stream(whole[:-15]))
    shown = []
    with pytest.raises(ModelError, match="stream ended"):
        live.send("hi", on_text=shown.append)
    assert "".join(shown).startswith("The first half")
    assert len(server.requests) == 1
    assert [line["role"] for line in live.history()] == ["user"]


def test_a_plain_reply_streams_in_pieces(live, server):
    text = 'One "two"\n三 😀 four five six'
    server.answer(reply(text, remember=[], ops=[]))
    shown = []
    result = live.send("hi", on_text=shown.append)
    assert "".join(shown) == result.text == text
    assert len(shown) > 3


def test_a_saving_reply_is_shown_only_after_the_save(live, server):
    server.answer({"intent": "reply", "reply_text": "Saved it all.", **remember("Pet", "a cat")})
    saved_when_shown = []
    entry = live.root / ".reyn/memory/user_pet.md"
    live.send("hi", on_text=lambda _: saved_when_shown.append(entry.exists()))
    assert saved_when_shown == [True]


def test_an_endpoint_that_rejects_schemas_is_asked_without_one_from_then_on(live, server):
    def no_schemas(handler):
        if "response_format" in handler.body:
            http_error(400, "This type is unavailable")(handler)
        else:
            handler.complete(f"```json\n{json.dumps(reply('plain'))}\n```")

    server.answer(no_schemas)
    assert [live.send("hi").text for _ in range(3)] == ["plain"] * 3
    assert ["response_format" in request for request in server.requests] == [1, 0, 1, 0, 0]


def test_a_small_context_gets_less_history_but_the_rules_and_the_message(live, server):
    for number in range(12):
        live.send(f"message {number} " + "word " * 200)
    server.requests.clear()

    def small(handler):
        if len(json.dumps(handler.body["messages"])) > 6000:
            http_error(400, "This model's maximum context length is 2048 tokens")(handler)
        else:
            handler.complete(json.dumps(reply("fits")))

    server.answer(small)
    assert live.send("newest").text == "fits"
    first, last = server.requests[0]["messages"], server.requests[-1]["messages"]
    assert last[0]["content"].startswith(first[0]["content"])
    assert "message 11" in last[-3]["content"]
    assert last[-1]["content"].endswith("newest")
    with pytest.raises(ContextOverflowError):
        live.send("word " * 2000)


def test_proxy_variables_are_honoured(live, server):
    with ModelServer() as proxy:
        proxy.answer(reply("by proxy"))
        os.environ["http_proxy"] = proxy.url.removesuffix("/v1")
        assert live.send("hi").text == "by proxy"
        os.environ["no_proxy"] = "127.0.0.1"
        assert live.send("hi").text == "hello"


def test_a_redirect_is_not_followed(live, server):
    server.answer(http_error(307, Location=f"{server.url}/elsewhere"))
    with pytest.raises(ModelError, match="HTTP 307"):
        live.send("hi")
    assert len(server.requests) == 1


def coded_error(status, message, code):
    return lambda h: h.json(status, {"error": {"message": message, "code": code}})


@pytest.mark.parametrize(
    "refusal",
    [
        coded_error(400, "Please reduce the length of the messages", "context_length_exceeded"),
        coded_error(400, "request (523 tokens) exceeds the available context size", 400),
        http_error(400, "Input is too long for requested model."),
        http_error(400, "This model's maximum prompt length is 131072"),
        http_error(413),
        http_error(429, "Request too large for gpt-4o on tokens per min (TPM)"),
    ],
)
def test_each_wording_of_too_long_is_an_overflow(live, server, refusal):
    server.answer(refusal)
    with pytest.raises(ContextOverflowError):
        live.send("hi")
    assert len(server.requests) == 1


def test_an_empty_balance_is_not_retried(live, server):
    server.answer(coded_error(429, "You exceeded your current quota", "insufficient_quota"))
    with pytest.raises(ModelError, match="current quota"):
        live.send("hi")
    assert len(server.requests) == 1


def test_a_server_that_is_loading_is_waited_for_until_the_deadline(live, server):
    loading = coded_error(503, "Loading model", 503)
    server.answer(*[loading] * 6, reply("ready"), loading)
    assert live.send("hi").text == "ready"
    live.settings(limits={"llm": {"timeout": 0.2}})
    with pytest.raises(ModelError, match=r"Loading model|no whole answer"):
        live.send("hi")


@pytest.mark.parametrize(
    ("key", "status", "message", "limit"),
    [
        ("max_tokens", 400, "Use 'max_completion_tokens' instead.", "max_completion_tokens"),
        ("stream_options", 422, "extra_forbidden: body, stream_options", "max_tokens"),
    ],
)
async def test_a_refused_parameter_is_not_sent_again(live, server, key, status, message, limit):
    live.settings(model="m", models={"m": {"model": "test", "max_tokens": 50}})
    server.answer(http_error(status, message), reply("fine"))
    async with Project.open(live.root) as project:
        for _ in range(2):
            await project.session().send("hi", on_text=lambda _: None)
    assert [key in request for request in server.requests] == [1, 0, 0]
    assert all(r[limit] == 50 and "response_format" in r for r in server.requests[1:])


@pytest.mark.parametrize(
    "refusals",
    [
        ["Invalid schema for response_format: Expected at most 1000 enum values in total"] * 2,
        ["Failed to generate JSON. See 'failed_generation' for more details."] * 2,
        ["unexplained", None, "unexplained"],
    ],
)
def test_passing_refusals_do_not_end_the_use_of_schemas(live, server, refusals):
    for message in (*refusals, None):
        server.answer(*[http_error(400, message)] * bool(message), reply("fine"))
        live.send("hi")
    assert "response_format" in server.requests[-1]


def test_ollamas_500_for_a_schema_is_a_refusal_of_it(live, server):
    server.answer(http_error(500, "invalid JSON schema in format"), reply("plain"))
    live.send("hi")
    assert ["response_format" in request for request in server.requests] == [1, 0]


@pytest.mark.parametrize("reason", ["error", "insufficient_system_resource"])
def test_an_answer_that_the_provider_broke_off_is_retried(live, server, reason):
    server.answer(lambda h: h.complete(json.dumps(reply("half")), reason), reply("whole"))
    assert live.send("hi").text == "whole"


def test_mistrals_word_for_a_full_context_is_a_cut(live, server):
    server.answer(lambda h: h.complete('{"intent": "re', "model_length"))
    with pytest.raises(DecisionError, match="cut off"):
        live.send("hi")


def test_reasoning_that_only_the_total_shows_is_counted_as_output(live, server):
    choices = [{"message": {"content": json.dumps(reply("so"))}}]
    usage = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 510}
    server.answer(lambda h: h.json(200, {"choices": choices, "usage": usage}))
    assert live.send("hi").usage.output_tokens == 410
