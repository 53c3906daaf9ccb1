import json

import pytest

from router.phase.decision import Rejection, parse_decision
from router.testing import act, hand_over, op, raw, remember, reply

DELETE = json.dumps(reply("Deleted.", ops=[op("delete", "a.md")]))
KNOWN = [
    ("[THINK]", "[/THINK]"),
    ("<thought>", "</thought>"),
    ("<seed:think>", "</seed:think>"),
    ("◁think▷", "◁/think▷"),
    ("<|begin_of_thought|>", "<|end_of_thought|>"),
    ("<|START_THINKING|>", "<|END_THINKING|>"),
    ("<|channel|>analysis<|message|>", "<|end|><|start|>assistant<|channel|>final<|message|>"),
    ("<|channel>thought\n", "<channel|>"),
    ("Thinking...\n", "\n...done thinking.\n"),
    ("Thinking…\n", "\n…done thinking\n"),
]
UNKNOWN = [("<mull>", "</mull>"), ("⟦", "⟧"), ("```thinking\n", "\n```"), ("I could send ", "")]


@pytest.mark.parametrize(("opens", "closes"), KNOWN + UNKNOWN)
@pytest.mark.parametrize("form", ["{0}{1}{2}Shall I?", "{0}{1}{2}", "{0}{1}"])
def test_a_draft_is_never_carried_out(reyn, opens, closes, form):
    reyn.file("a.md", "text")
    reyn.script(raw(form.format(opens, DELETE, closes)), "Shall I?")
    assert (reyn.send("hi").text, reyn.files()) == ("Shall I?", {"a.md": "text"})


@pytest.mark.parametrize(("opens", "closes"), KNOWN)
@pytest.mark.parametrize("draft", [json.dumps(reply("draft")), '{"intent": "rep'])
def test_the_decision_after_reasoning_costs_no_call(opens, closes, draft):
    for start in (opens, ""):
        assert parse_decision(f"{start}Perhaps {draft}{closes}{DELETE}", ()).ops


@pytest.mark.parametrize(
    "output",
    [
        f"{DELETE} is what I would send. Shall I?",
        f"{DELETE}<think>No, better not.</think>",
        f"<think><reasoning>Hm</reasoning>{DELETE}",
        f'{{"note": "only an example"}} {DELETE}',
        f"Is this OK? {DELETE}",
    ],
)
def test_a_decision_with_effects_must_stand_alone(output):
    with pytest.raises(Rejection):
        parse_decision(output, ())


def test_the_reask_says_that_the_decision_did_not_stand_alone(reyn):
    reyn.script(raw(f"I could send {DELETE}"), "Shall I?")
    reyn.send("hi")
    assert "text around" in reyn.requests[1].messages[-1].content


@pytest.mark.parametrize(
    "form", ["```json\n%s\n```", "Sure! Here's the JSON:\n%s", "<answer>%s</answer>", "[%s]"]
)
def test_a_fence_or_a_plain_lead_in_is_harmless(form):
    assert parse_decision(form % DELETE, ()).ops


@pytest.mark.parametrize("name", ["Billing-Desk", " billing desk ", "@billing_desk"])
def test_an_agents_name_may_be_spelt_loosely(reyn, name):
    reyn.agent("billing-desk")
    reyn.script(hand_over(name), **{"billing-desk": "Refunded."})
    assert reyn.send("hi").text.endswith("Refunded.")


def test_a_name_that_fits_two_agents_is_asked_for_again():
    with pytest.raises(Rejection, match="unknown agent"):
        parse_decision(json.dumps(hand_over("A b")), ["a-b", "a_b"])


@pytest.mark.parametrize(
    ("slip", "meant"),
    [
        (json.dumps(act(op("Read ", "A.md", kind="File"))), act(op("read", "A.md"))),
        (json.dumps({"Intent": "act", "ops": op("read", "a")}), act(op("read", "a"))),
        (json.dumps(remember("A", "B", layer="Agent")), remember("A", "B", layer="agent")),
        (r'{"intent": "reply", "reply_text": "2 \* 3\nis 6"}', reply("2 \\* 3\nis 6")),
        (r'{"intent": "reply", "reply\_text": "it\'s"}', reply("it's")),
        (r'{"intent": "reply", "reply_text": "C:\Users\me"}', reply(r"C:\Users\me")),
        ('{"intent": "reply", "ops": [], "reply_text": "a,}",\n}', reply("a,}")),
        ("{'intent': 'reply', 'ops': None, 'reply_text': 'a \"b\"'}", reply('a "b"')),
        ('{intent: "reply", reply_text: "a: b"}', reply("a: b")),
    ],
)
def test_a_slip_with_one_meaning_is_understood(slip, meant):
    assert parse_decision(slip, ()) == parse_decision(json.dumps(meant), ())


@pytest.mark.parametrize(
    "output",
    [
        r'{"intent": "reply", "reply_text": "C:\Users\new"}',
        r'{"intent": "reply", "reply_text": "C:\new folder\*"}',
        r'{"intent": "reply", "reply_text": "docs\new\*.md"}',
        r'{"intent": "reply", "reply_text": "\( a \times b \neq c \)"}',
        r'{"intent": "act", "ops": [{"op": "delete", "path": "a\_b.md"}]}',
        '{"intent": "act", "ops": [{"op": "delete", "path": "a"},',
        '{"intent": "reply", "reply_text": "a", ...}',
    ],
)
def test_what_is_cut_short_or_has_two_meanings_is_not_repaired(output):
    with pytest.raises(Rejection, match="not json"):
        parse_decision(output, ())


def test_a_streamed_reply_with_a_slip_arrives_whole(live, server):
    lists = '"remember": [], "ops": [], "messages_to_agents": []'
    server.answer(rf'{{"intent": "reply", {lists}, "reply_text": "The product 2 \* 3 is six"}}')
    pieces = []
    assert live.send("hi", on_text=pieces.append).text == r"The product 2 \* 3 is six"
    assert "".join(pieces) == r"The product 2 \* 3 is six"
