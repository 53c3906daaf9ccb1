import json
import os
import time
import traceback

import pytest

from router import Project
from router.errors import ConfigError, ContextOverflowError, DecisionError, ModelError
from router.testing import act, op, remember, reply
from tests.support import ModelServer, http_error

KEY = "sk-test-0123456789abcdef"


async def test_a_turn_sends_a_strict_schema_and_counts_tokens(served, server):
    result = await served.send("hi")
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
async def test_empty_output_gets_one_reask_without_an_empty_message(served, server, nothing):
    server.answer(nothing, reply("real"))
    assert (await served.send("hi")).text == "real"
    _, second = server.requests
    assert all(message["content"] for message in second["messages"])
    assert "empty" in second["messages"][-1]["content"]
    assert second["messages"][-1]["content"].endswith("\nhi")


@pytest.mark.parametrize("cut", [None, -12])
async def test_a_write_cut_off_by_length_is_an_error_and_writes_nothing(served, server, cut):
    text = json.dumps(act(op("write", "a.txt", content="a long text")))[:cut]
    server.answer(lambda h: h.complete(text, "length"))
    with pytest.raises(DecisionError, match="cut off"):
        await served.send("write it")
    assert len(server.requests) == 1
    assert not (served.root / ".reyn/agents/default/workspace").exists()


async def test_a_refusal_is_an_error_without_a_reask(served, server):
    server.answer(lambda h: h.complete(None, refusal="I cannot"))
    with pytest.raises(DecisionError, match="declined"):
        await served.send("hi")
    assert len(server.requests) == 1


async def test_429_is_retried_as_often_as_allowed_and_after_the_time_asked(served, server):
    served.settings(limits={"llm": {"max_retries": 2}})
    server.answer(http_error(429, Retry_After="0.1"))
    with pytest.raises(ModelError, match="HTTP 429"):
        await served.send("hi")
    first, second, third = server.times
    assert min(second - first, third - second) >= 0.1


async def test_a_retry_after_beyond_the_deadline_is_not_waited_for(served, server):
    server.answer(http_error(429, Retry_After="Fri, 01 Jan 2100 00:00:00 GMT"))
    with pytest.raises(ModelError, match="HTTP 429"):
        await served.send("hi")
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    "fault", [http_error(503), lambda h: h.connection.close(), lambda h: h.json(200, "<html>")]
)
async def test_a_passing_fault_is_retried(served, server, fault):
    server.answer(fault, reply("back"))
    assert (await served.send("hi")).text == "back"


async def test_401_is_one_request_and_names_the_variable_but_not_the_key(served, server):
    served.settings(api_key_env="SMALL_MODEL")
    served.write(".env", f"\ufeffSMALL_MODEL={KEY}\r\n")
    server.answer(http_error(401, f"Incorrect API key provided: {KEY}"))
    with pytest.raises(ModelError, match="SMALL_MODEL") as raised:
        await served.send("hi")
    assert [headers["Authorization"] for headers in server.headers] == [f"Bearer {KEY}"]
    assert KEY not in "".join(traceback.format_exception(raised.value)) + served.stored_text()


async def test_a_key_reaches_no_prompt_or_record(served, server):
    os.environ["OPENAI_API_KEY"] = KEY
    served.write("REYN.md", f"The key is {KEY}")
    served.write(".reyn/agents/default/workspace/k.txt", KEY)
    server.answer(act(op("read", "k.txt")), reply("done"))
    await served.send(f"my key is {KEY}")
    (served.root / ".reyn/agents/default/workspace/k.txt").unlink()
    assert KEY not in json.dumps([server.requests, server.headers]) + served.stored_text()


async def test_a_models_own_endpoint_does_not_get_the_projects_key(served, server):
    os.environ["MAIN_KEY"] = KEY
    other = {"model": "small", "api_base": server.url}
    served.settings(api_key_env="MAIN_KEY", models={"other": other}, model="other")
    await served.send("hi")
    assert "Authorization" not in server.headers[0]


async def test_a_missing_key_is_named_before_any_request(site):
    site.settings(model="openai/gpt-4o")
    with pytest.raises(ConfigError, match="set OPENAI_API_KEY"):
        await site.send("hi")


async def test_the_deadline_holds_against_a_server_that_trickles(served, server):
    def trickle(handler):
        handler.start(200, "application/json")
        for _ in range(1000):
            handler.wfile.write(b" ")
            time.sleep(0.01)

    served.settings(limits={"llm": {"timeout": 0.2}})
    server.answer(trickle)
    with pytest.raises(ModelError, match=r"no whole answer in 0\.2 s"):
        await served.send("hi")


async def test_a_stream_cut_midway_is_an_error_and_is_not_stored(served, server):
    whole = json.dumps(reply("The first half, and the second", remember=[], ops=[]))
    server.answer(lambda h: h.stream(whole[:-15]))
    shown = []
    with pytest.raises(ModelError, match="stream ended"):
        await served.send("hi", on_text=shown.append)
    assert "".join(shown).startswith("The first half")
    assert len(server.requests) == 1
    assert [line["role"] for line in served.history()] == ["user"]


async def test_a_plain_reply_streams_in_pieces(served, server):
    text = 'One "two"\n三 😀 four five six'
    server.answer(reply(text, remember=[], ops=[]))
    shown = []
    result = await served.send("hi", on_text=shown.append)
    assert "".join(shown) == result.text == text
    assert len(shown) > 3


async def test_a_saving_reply_is_shown_only_after_the_save(served, server):
    server.answer({"intent": "reply", "reply_text": "Saved it all.", **remember("Pet", "a cat")})
    saved_when_shown = []
    entry = served.root / ".reyn/memory/user_pet.md"
    await served.send("hi", on_text=lambda _: saved_when_shown.append(entry.exists()))
    assert saved_when_shown == [True]


async def test_an_endpoint_that_rejects_schemas_is_asked_without_one_from_then_on(served, server):
    def no_schemas(handler):
        if "response_format" in handler.body:
            http_error(400, "This type is unavailable")(handler)
        else:
            handler.complete(f"```json\n{json.dumps(reply('plain'))}\n```")

    server.answer(no_schemas)
    async with Project.open(served.root) as project:
        assert [(await project.session().send("hi")).text for _ in range(3)] == ["plain"] * 3
    assert ["response_format" in request for request in server.requests] == [1, 0, 1, 0, 0]


async def test_a_small_context_gets_less_history_but_the_rules_and_the_message(served, server):
    for number in range(12):
        await served.send(f"message {number} " + "word " * 200, reply())

    def small(handler):
        if len(json.dumps(handler.body["messages"])) > 6000:
            http_error(400, "This model's maximum context length is 2048 tokens")(handler)
        else:
            handler.complete(json.dumps(reply("fits")))

    server.answer(small)
    assert (await served.send("newest")).text == "fits"
    first, last = server.requests[0]["messages"], server.requests[-1]["messages"]
    assert last[0]["content"].startswith(first[0]["content"])
    assert "message 11" in last[-3]["content"]
    assert last[-1]["content"].endswith("newest")
    with pytest.raises(ContextOverflowError):
        await served.send("word " * 2000)


async def test_proxy_variables_are_honoured(served, server):
    with ModelServer() as proxy:
        proxy.answer(reply("by proxy"))
        os.environ["http_proxy"] = proxy.url.removesuffix("/v1")
        assert (await served.send("hi")).text == "by proxy"
        os.environ["no_proxy"] = "127.0.0.1"
        assert (await served.send("hi")).text == "hello"


async def test_a_redirect_is_not_followed(served, server):
    server.answer(http_error(307, Location=f"{server.url}/elsewhere"))
    with pytest.raises(ModelError, match="HTTP 307"):
        await served.send("hi")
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
async def test_each_wording_of_too_long_is_an_overflow(served, server, refusal):
    server.answer(refusal)
    with pytest.raises(ContextOverflowError):
        await served.send("hi")
    assert len(server.requests) == 1


async def test_an_empty_balance_is_not_retried(served, server):
    server.answer(coded_error(429, "You exceeded your current quota", "insufficient_quota"))
    with pytest.raises(ModelError, match="current quota"):
        await served.send("hi")
    assert len(server.requests) == 1


async def test_a_server_that_is_loading_is_waited_for_until_the_deadline(served, server):
    loading = coded_error(503, "Loading model", 503)
    server.answer(*[loading] * 6, reply("ready"), loading)
    assert (await served.send("hi")).text == "ready"
    served.settings(limits={"llm": {"timeout": 0.2}})
    with pytest.raises(ModelError, match=r"Loading model|no whole answer"):
        await served.send("hi")


@pytest.mark.parametrize(
    ("key", "status", "message", "limit"),
    [
        ("max_tokens", 400, "Use 'max_completion_tokens' instead.", "max_completion_tokens"),
        ("stream_options", 422, "extra_forbidden: body, stream_options", "max_tokens"),
    ],
)
async def test_a_refused_parameter_is_not_sent_again(served, server, key, status, message, limit):
    served.settings(model="m", models={"m": {"model": "test", "max_tokens": 50}})
    server.answer(http_error(status, message), reply("fine"))
    async with Project.open(served.root) as project:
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
async def test_passing_refusals_do_not_end_the_use_of_schemas(served, server, refusals):
    async with Project.open(served.root) as project:
        for message in (*refusals, None):
            server.answer(*[http_error(400, message)] * bool(message), reply("fine"))
            await project.session().send("hi")
    assert "response_format" in server.requests[-1]


async def test_ollamas_500_for_a_schema_is_a_refusal_of_it(served, server):
    server.answer(http_error(500, "invalid JSON schema in format"), reply("plain"))
    await served.send("hi")
    assert ["response_format" in request for request in server.requests] == [1, 0]


@pytest.mark.parametrize("reason", ["error", "insufficient_system_resource"])
async def test_an_answer_that_the_provider_broke_off_is_retried(served, server, reason):
    server.answer(lambda h: h.complete(json.dumps(reply("half")), reason), reply("whole"))
    assert (await served.send("hi")).text == "whole"


async def test_mistrals_word_for_a_full_context_is_a_cut(served, server):
    server.answer(lambda h: h.complete('{"intent": "re', "model_length"))
    with pytest.raises(DecisionError, match="cut off"):
        await served.send("hi")


async def test_reasoning_that_only_the_total_shows_is_counted_as_output(served, server):
    choices = [{"message": {"content": json.dumps(reply("so"))}}]
    usage = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 510}
    server.answer(lambda h: h.json(200, {"choices": choices, "usage": usage}))
    assert (await served.send("hi")).usage.output_tokens == 410
