import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from router.errors import DecisionError
from router.phase.decision import Rejection, parse_decision
from router.phase.stream import ReplyStream
from router.testing import act, hand_over, op, raw, remember, reply

REAL, DRAFT = json.dumps(reply("real")), json.dumps(remember("Draft", "a draft"))


@pytest.mark.parametrize(
    "output",
    [
        f"<think>Perhaps {DRAFT}? No.</think>\n{REAL}",
        f"Perhaps {DRAFT}</think>{REAL}",
        f"Perhaps {DRAFT[:30]}</think>{REAL}",
        f"<THINKING>{DRAFT}</THINKING>```json\n{REAL}\n```",
        f"Sure {{thing}}! Here it is:\n{REAL}\nAnything else?",
        '{"intent": "Reply", "ops": null, "why": "because", "reply_text": "real"}',
    ],
)
def test_the_real_decision_is_found(reyn, output):
    reyn.script(raw(output))
    result = reyn.send("hi")
    assert result.text == "real"
    assert not result.op_results


@pytest.mark.parametrize(
    ("output", "told"),
    [
        ("Hello there!", "not valid JSON"),
        (f"<think>{DRAFT}", "empty"),
        (f"{DRAFT}\n{REAL}", "more than one"),
        (DRAFT[:-1], "not valid JSON"),
        ({"intent": "chat", "reply_text": "x"}, "wrong shape"),
        ({"reply_text": "x"}, "intent"),
        (reply(" "), "reply_text"),
        (reply("Saved", memory="likes tea"), "unknown field `memory`"),
        (remember("Locker", "the code", content="4711"), "unknown field `content`"),
        (f'{{"intent": "reply", "reply_text": "I would send {DRAFT}, no."}}', "not valid JSON"),
        (f"{DRAFT} {REAL[:-9]}", "not valid JSON"),
        ({"intent": "delegate", "reply_text": "I'll ask billing"}, "messages_to_agents"),
        ({**hand_over("billing"), **reply("Asking")}, "cannot have messages_to_agents"),
        ({**remember("A", "b"), "intent": "act"}, "ops"),
        (act(op("write", "a.txt", content="x"), op("write", "b.txt")), "ops.content"),
        (act(op("chmod", "a.txt")), "wrong shape"),
        (act(*[op("read", "a")] * 101), "at most 100"),
        ('{"intent": "reply", "reply_text": "\\ud83d"}', "not valid JSON"),
        ({**hand_over("billing", "weather_bot"), "remember": []}, "The agents are: billing"),
    ],
)
def test_unusable_output_gets_a_reask_that_says_why_and_nothing_runs(reyn, output, told):
    reyn.agent("billing")
    reyn.script(raw(output) if isinstance(output, str) else output, "real")
    result = reyn.send("hi")
    assert result.text == "real"
    assert told in reyn.requests[1].messages[-1].content
    assert not reyn.events("tool_executed", "agent_message_sent")


def test_reasks_are_bounded(reyn):
    reyn.script(lambda _: raw("prose"))
    with pytest.raises(DecisionError, match="no usable decision in 3 tries"):
        reyn.send("hi")
    assert len(reyn.requests) == 3


@given(st.text(min_size=1).filter(str.strip) | st.sampled_from([f"</think>{DRAFT}", "<think>"]))
def test_any_reply_text_comes_back_as_it_was(text):
    assert parse_decision(f"Here: {json.dumps(reply(text))}", ()).reply_text == text


JSON = st.recursive(
    st.none() | st.integers() | st.sampled_from(["reply", "act", "write", "x", ""]),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from(["intent", "ops", "op", "path", "reply_text"]), inner)
    ),
)


@given(st.text() | JSON.map(json.dumps) | st.just('{"a":' * 5000))
def test_any_output_is_a_decision_or_a_rejection(output):
    try:
        assert parse_decision(output, ()).intent in ("reply", "act")
    except Rejection as rejection:
        assert rejection.problem


@given(
    order=st.permutations(["intent", "remember", "ops", "reply_text"]),
    saves=st.booleans(),
    size=st.integers(1, 30),
    text=st.text(min_size=1).filter(str.strip),
)
def test_nothing_streams_from_a_decision_with_effects(order, saves, size, text):
    fields = reply(text, remember=[{"name": "a"}] * saves, ops=[])
    output, shown = json.dumps({key: fields[key] for key in order}), []
    stream = ReplyStream(shown.append, frozenset({"remember", "ops"}))
    for start in range(0, len(output), size):
        stream.feed(output[start : start + size])
    assert text.startswith("".join(shown))
    if saves:
        assert not shown
    elif order[-1] == "reply_text":
        assert "".join(shown) == text
