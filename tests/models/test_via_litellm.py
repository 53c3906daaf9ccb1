import json
import os

import httpx
import pytest
import respx

from router.errors import ModelError
from router.testing import reply

KEY = "sk-ant-0123456789abcdef"
MESSAGE = {
    "id": "msg_1",
    "type": "message",
    "role": "assistant",
    "model": "claude-sonnet-4-5",
    "content": [{"type": "text", "text": json.dumps(reply("bonjour"))}],
    "stop_reason": "end_turn",
    "usage": {"input_tokens": 7, "output_tokens": 3},
}


@pytest.fixture
def anthropic(site):
    site.settings(model="anthropic/claude-sonnet-4-5", limits={"llm": {"max_retries": 2}})
    site.write(".env", f"ANTHROPIC_API_KEY={KEY}\n")
    # By default litellm goes round respx, to a real socket.
    with respx.mock(using="httpx", assert_all_called=False) as mock:
        yield mock.post("https://api.anthropic.com/v1/messages")


def refusal(status, message, **headers):
    body = {"type": "error", "error": {"type": "error", "message": message}}
    return httpx.Response(status, json=body, headers=headers)


async def test_a_turn_reaches_the_provider_with_the_key_from_dot_env(site, anthropic):
    anthropic.respond(json=MESSAGE)
    result = await site.send("hi")
    assert (result.text, result.usage.input_tokens) == ("bonjour", 7)
    assert anthropic.calls.last.request.headers["x-api-key"] == KEY
    assert "reply_text" in anthropic.calls.last.request.content.decode()


async def test_a_reply_streams(site, anthropic):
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
    await site.send("hi", on_text=shown.append)
    assert "".join(shown) == "one two three"
    assert len(shown) > 1


async def test_there_is_one_layer_of_retries(site, anthropic):
    anthropic.return_value = refusal(429, "slow down", **{"retry-after": "0"})
    with pytest.raises(ModelError, match="429"):
        await site.send("hi")
    assert anthropic.call_count == 3


async def test_retry_after_is_read(site, anthropic):
    anthropic.return_value = refusal(429, "slow down", **{"retry-after": "9000"})
    with pytest.raises(ModelError, match="429"):
        await site.send("hi")
    assert anthropic.call_count == 1


async def test_a_refused_key_is_named_and_not_shown(site, anthropic):
    anthropic.return_value = refusal(401, f"invalid x-api-key {KEY}")
    with pytest.raises(ModelError, match="ANTHROPIC_API_KEY") as raised:
        await site.send("hi")
    assert anthropic.call_count == 1
    assert KEY not in str(raised.value) + site.stored_text()


async def test_a_missing_key_is_named_without_a_request(site, anthropic):
    site.write(".env", "")
    assert "ANTHROPIC_API_KEY" not in os.environ
    with pytest.raises(ModelError, match="set ANTHROPIC_API_KEY"):
        await site.send("hi")
    assert anthropic.call_count == 0


async def test_an_unknown_provider_is_a_plain_error(site, anthropic):
    site.settings(model="nosuch/model")
    with pytest.raises(ModelError, match="nosuch/model"):
        await site.send("hi")
