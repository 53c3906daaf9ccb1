import asyncio
import json
import os
import threading

import httpx
import pytest
import respx

from router import Project
from router.errors import ContextOverflowError, ModelError
from router.models.via_litellm import import_litellm
from router.settings import Settings
from router.testing import reply
from tests.support import http_error, printed, stored_text

KEY = "sk-ant-0123456789abcdef"
MESSAGE = {
    "id": "msg_1",
    "type": "message",
    "role": "assistant",
    "model": "claude-sonnet-5-5",
    "content": [{"type": "text", "text": json.dumps(reply("bonjour"))}],
    "stop_reason": "end_turn",
    "usage": {"input_tokens": 7, "output_tokens": 3},
}


@pytest.fixture
def anthropic(live):
    live.settings(
        model="anthropic/claude-sonnet-5-5", api_base=None, limits={"llm": {"max_retries": 2}}
    )
    live.write(".env", f"ANTHROPIC_API_KEY={KEY}\n")
    # By default litellm goes round respx, to a real socket.
    with respx.mock(using="httpx", assert_all_called=False) as mock:
        yield mock.post("https://api.anthropic.com/v1/messages")


def refusal(status, message, **headers):
    body = {"type": "error", "error": {"type": "error", "message": message}}
    return httpx.Response(status, json=body, headers=headers)


def test_a_turn_reaches_the_provider_with_the_key_from_dot_env(live, anthropic):
    anthropic.respond(json=MESSAGE)
    result = live.send("hi")
    assert (result.text, result.usage.input_tokens) == ("bonjour", 7)
    assert anthropic.calls.last.request.headers["x-api-key"] == KEY
    assert "reply_text" in anthropic.calls.last.request.content.decode()


def test_a_reply_streams(live, anthropic):
    text = json.dumps(reply("one two three", remember=[], ops=[]))
    deltas = [{"type": "text_delta", "text": text[i : i + 6]} for i in range(0, len(text), 6)]
    events = [
        {"type": "message_start", "message": {**MESSAGE, "content": []}},
        {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
        *({"type": "content_block_delta", "index": 0, "delta": delta} for delta in deltas),
        {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": MESSAGE["usage"]},
        {"type": "message_stop"},
    ]
    anthropic.respond(
        text="".join(f"event: {e['type']}\ndata: {json.dumps(e)}\n\n" for e in events)
    )
    shown = []
    result = live.send("hi", on_text=shown.append)
    assert ("".join(shown), result.usage.input_tokens) == ("one two three", 7)
    assert len(shown) > 1


def test_an_answer_that_broke_off_is_no_answer(live, server):
    live.write("reyn.yaml", "model: hosted_vllm/m\nlimits: {llm: {max_retries: 0}}")
    live.write(".env", f"HOSTED_VLLM_API_BASE={server.url}")
    server.answer(lambda handler: handler.complete(json.dumps(reply()), finish_reason="error"))
    with pytest.raises(ModelError, match="broke off"):
        live.send("hi")


def test_there_is_one_layer_of_retries(live, anthropic):
    anthropic.return_value = refusal(429, "slow down", **{"retry-after": "0"})
    with pytest.raises(ModelError, match="429"):
        live.send("hi")
    assert anthropic.call_count == 3


def test_retry_after_is_read(live, anthropic):
    anthropic.return_value = refusal(429, "slow down", **{"retry-after": "9000"})
    with pytest.raises(ModelError, match="429"):
        live.send("hi")
    assert anthropic.call_count == 1


def test_a_refused_key_is_named_and_not_shown(live, anthropic):
    anthropic.return_value = refusal(401, f"invalid x-api-key {KEY}")
    with pytest.raises(ModelError, match="ANTHROPIC_API_KEY") as raised:
        live.send("hi")
    assert anthropic.call_count == 1
    assert KEY not in str(raised.value) + stored_text(live)


def test_a_missing_key_is_named_without_a_request(live, anthropic):
    live.write(".env", "")
    assert "ANTHROPIC_API_KEY" not in os.environ
    with pytest.raises(ModelError, match="set ANTHROPIC_API_KEY"):
        live.send("hi")
    assert anthropic.call_count == 0


def test_an_unknown_provider_is_a_plain_error(live, anthropic):
    live.settings(model="nosuch/model")
    with pytest.raises(ModelError, match="nosuch/model"):
        live.send("hi")


def on_loopback(live, server, model, **settings):
    provider = model.partition("/")[0].removesuffix("_chat").upper()
    os.environ |= {f"{provider}_API_BASE": server.url, f"{provider}_API_KEY": KEY}
    live.settings(model="m", api_base=None, models={"m": {"model": model, **settings}})


def test_azure_works_again_after_a_close_and_gets_the_limit_of_any_model(live, server):
    on_loopback(live, server, "azure/mine", max_tokens=50)
    assert [live.send("hi").text for _ in range(2)] == ["hello"] * 2
    assert server.requests[0]["max_completion_tokens"] == 50


async def test_closing_one_project_does_not_cut_the_call_of_another(live, server):
    on_loopback(live, server, "azure/mine")
    live.settings(limits={"llm": {"max_retries": 0}})
    arrived, closed = threading.Event(), threading.Event()

    def slow(handler):
        arrived.set()
        closed.wait(30)
        handler.complete(json.dumps(reply("slow")))

    server.answer(slow, reply("quick"))
    async with Project.open(live.root) as project:
        turn = asyncio.create_task(project.session(conversation="other").send("hi"))
        await asyncio.to_thread(arrived.wait, 30)
        await live.asend("hi")
        closed.set()
        assert (await turn).text == "slow"


def test_an_error_inside_a_stream_is_retried(live, server):
    def broken(handler):
        handler.start(200, "text/event-stream")
        handler.chunk({"error": {"code": "server_error", "message": "gone"}, "choices": []})

    on_loopback(live, server, "openrouter/openai/gpt-6-luna")
    server.answer(broken)
    with pytest.raises(ModelError):
        live.send("hi", on_text=lambda _: None)
    assert len(server.requests) == 4


@pytest.mark.parametrize("model", ["ollama/mine", "ollama_chat/mine"])
def test_ollama_is_told_to_refuse_a_long_prompt_and_not_cut_it(live, server, model):
    on_loopback(live, server, model)
    server.answer(lambda h: h.json(400, {"error": "the input length exceeds the context length"}))
    with pytest.raises(ContextOverflowError):
        live.send("hi")
    assert [r["truncate"] for r in server.requests if "format" in r] == [False]


def test_no_key_is_blamed_when_none_was_sent(live, server):
    on_loopback(live, server, "ollama_chat/mine")
    server.answer(http_error(403, "not for you"))
    with pytest.raises(ModelError, match="not for you") as raised:
        live.send("hi")
    assert "API_KEY" not in str(raised.value)


def test_no_model_of_the_responses_api_alone_is_asked_directly():
    names = [
        f"openai/{name}"
        for name, row in import_litellm().model_cost.items()
        if (row.get("litellm_provider"), row.get("mode")) == ("openai", "responses")
    ]
    assert names
    assert [name for name in names if Settings().choose_model(name).adapter == "direct"] == []


@pytest.mark.parametrize(
    "name",
    [
        "bedrock/us.amazon.nova-pro-v1:0",
        "bedrock/converse/us.amazon.nova-pro-v1:0",
        "vertex_ai/gemini-2.5-flash",
        "openai/responses/gpt-5",
    ],
)
def test_a_price_is_found_whichever_api_serves_the_model(reyn, name):
    reyn.settings(model=name)
    reyn.script(reply())
    reyn.send("hi")
    (spent,) = json.loads(printed(reyn, "cost", "--json"))
    assert (spent["model"], bool(spent["cost_usd"])) == (name, True)
