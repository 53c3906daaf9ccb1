import asyncio
import json
import os

import pytest

from router.errors import BudgetError, DecisionError, ModelError
from router.journal.history import PastMessage
from router.models.base import Completion
from router.testing import act, consult, delay, error, hand_over, op, raw, reply
from tests.support import json_lines, send_anew, stored_text, write_phase

SECRET = "tok-1234567890"


class Streaming:
    """A model that gives each answer in pieces. A piece that is an error is raised."""

    def __init__(self, *answers):
        self.answers = list(answers)

    async def complete(self, request, on_text=None):
        for piece in (pieces := self.answers.pop(0)):
            if isinstance(piece, Exception):
                raise piece
            on_text(piece)
        return Completion("".join(pieces))


REPLY_BEGUN = '{"intent":"reply","remember":[],"ops":[],"reply_text":"Hello'


def test_a_secret_in_a_message_is_not_stored(reyn):
    reyn.write(".env", f"BANK_TOKEN={SECRET}")
    reyn.script("Noted.")
    reyn.send(f"my token is {SECRET}")
    assert "my token is" in reyn.history()[0]["text"]
    assert SECRET not in stored_text(reyn)


def test_a_secret_in_an_answer_is_neither_returned_nor_stored(reyn):
    reyn.write(".env", f"BANK_TOKEN={SECRET}")
    reyn.script(f"It is {SECRET}")
    text = reyn.send("guess").text
    assert text.startswith("It is")
    assert SECRET not in text + stored_text(reyn)


def test_a_secret_in_an_unexpected_error_is_not_logged(reyn):
    reyn.write(".env", f"BANK_TOKEN={SECRET}")
    reyn.script(RuntimeError(f"bad header {SECRET}"))
    with pytest.raises(RuntimeError):
        reyn.send("hi")
    assert "bad header" in str(reyn.events("turn_failed"))
    assert SECRET not in stored_text(reyn)


def test_the_error_of_a_failed_turn_tells_what_it_used(reyn):
    reyn.script(raw("no decision"), error("down"))
    with pytest.raises(ModelError) as failure:
        reyn.send("hi")
    result = failure.value.result
    assert (result.ok, result.usage.model_calls, result.unanswered_calls) == (False, 2, 1)


def test_a_turns_usage_includes_its_delegates_tokens_and_failed_calls(reyn):
    reyn.agent("chef")
    reyn.agent("shopper")
    soup = Completion(json.dumps(reply("Soup")), input_tokens=70, output_tokens=7)
    reyn.script(hand_over("chef", "shopper"), chef=[soup], shopper=[error()])
    result = reyn.send("dinner")
    assert (result.usage.input_tokens, result.usage.output_tokens) == (70, 7)
    assert (result.usage.model_calls, result.unanswered_calls) == (3, 1)


async def test_a_cancelled_turn_is_logged_as_such_and_its_prompt_is_charged(reyn):
    asked = asyncio.Event()
    reyn.script(lambda _: asked.set() or delay(60))
    turn = asyncio.create_task(reyn.asend("hi"))
    await asked.wait()
    turn.cancel()
    with pytest.raises(asyncio.CancelledError):
        await turn
    assert reyn.events()[-1]["type"] == "turn_cancelled"
    (charge,) = json_lines(reyn, ".reyn/spend/*.jsonl")
    assert (charge["input_tokens"] > 0, charge["output_tokens"]) == (True, 300)


def test_a_finished_call_counts_towards_a_cap_only_by_what_it_used(reyn):
    reyn.settings(cost={"daily_tokens": {"hard_limit": 300}})
    reyn.script(lambda _: Completion(json.dumps(reply()), input_tokens=90, output_tokens=10))
    assert all(reyn.send("hi").ok for _ in range(3))
    with pytest.raises(BudgetError):
        reyn.send("hi")


def test_a_missing_file_that_is_then_written_is_no_failure(reyn):
    reyn.script(act(op("read", "list.txt")), reply(ops=[op("write", "list.txt", content="milk")]))
    result = reyn.send("add milk")
    assert [r.status for r in result.op_results] == ["not_found", "ok"]
    assert result.ok


def test_a_consulted_agents_answer_is_not_streamed_to_the_user(reyn):
    reyn.agent("billing")
    shown = []
    reyn.script(consult("billing"), "It is 5.", billing=reply("Five", remember=[], ops=[]))
    reyn.send("price", on_text=shown.append)
    assert "".join(shown) == "It is 5."


def test_consultations_in_a_row_share_the_chains_time(reyn):
    reyn.agent("slow")
    reyn.settings(multi_agent={"chain_timeout_seconds": 0.5})
    reyn.script(consult("slow"), delay(0.5, consult("slow")), "Done.", slow=lambda _: delay(0.01))
    assert reyn.send("hi").delegations[1].status == "timeout"


def test_a_delegate_that_ends_with_no_answer_has_failed(reyn):
    reyn.agent("chef")
    reyn.script(hand_over("chef"), chef=[act(op("glob", "*")), error("down")])
    (delegation,) = reyn.send("dinner").delegations
    assert delegation.status == "failed"
    assert not reyn.events("agent_response_received")


def test_a_history_given_by_the_caller_does_not_reach_a_delegate_that_opts_out(reyn):
    reyn.agent("chef", sees_conversation=False)
    reyn.script(hand_over("chef"), chef="Soup")
    reyn.send("dinner", history=[PastMessage("user", "for your ears"), PastMessage("agent", "OK")])
    assert ["for your ears" in request.prompt for request in reyn.requests] == [True, False]


def test_a_last_reply_whose_op_fails_is_withheld_too(reyn):
    write_phase(reyn, "act", max_act_turns=1)
    reyn.script(lambda _: reply("Saved!", ops=[op("write", "../a.txt", content="x")]))
    result = reyn.send("save")
    assert (len(result.steps), result.ok, result.reply) == (2, False, "")


def test_examples_are_shown_only_with_a_turns_first_decision(reyn):
    examples = {"examples": {"default": ["list my zebra files"]}}
    reyn.agent("billing")
    reyn.write(".reyn/agents/default/routing/examples.json", json.dumps(examples))
    for phase in ("classify", "act"):
        reyn.write(f"prompts/{phase}.j2", "Like: {{ examples | map(attribute='message') | join }}")
    reyn.script(act(op("glob", "*")), "None.")
    reyn.send("list files")
    assert ["zebra" in request.prompt for request in reyn.requests] == [True, False]


def test_actions_that_follow_a_reply_already_shown_are_not_run(reyn):
    late = f'","ops":{json.dumps([op("write", "a.txt", content="x")])}}}'
    shown = []
    with pytest.raises(DecisionError):
        send_anew(reyn.root, "hi", Streaming([REPLY_BEGUN, late]), on_text=shown.append)
    assert (shown, reyn.files()) == (["Hello"], {})


@pytest.mark.parametrize(
    ("rest", "failure"),
    [([], DecisionError), ([ModelError("bad request", status=400)], ModelError)],
    ids=["unfinished", "refused"],
)
def test_a_reply_that_breaks_off_after_it_was_shown_is_not_asked_for_again(reyn, rest, failure):
    model, shown = Streaming([REPLY_BEGUN, *rest], [REPLY_BEGUN, ' again"}']), []
    with pytest.raises(failure):
        send_anew(reyn.root, "hi", model, on_text=shown.append)
    assert shown == ["Hello"]


def test_a_disk_that_fills_in_mid_line_leaves_the_history_as_it_was(reyn, monkeypatch):
    reyn.script("first answer", "second answer")
    reyn.send("one")
    history, write = reyn.root / ".reyn/agents/default/history.jsonl", os.write
    before = history.read_bytes()

    def short_write(descriptor, data):
        is_history = os.path.samestat(os.fstat(descriptor), history.stat())
        return write(descriptor, data[:-10] if is_history else data)

    monkeypatch.setattr(os, "write", short_write)
    with pytest.raises(OSError, match="No space"):
        reyn.send("two")
    assert history.read_bytes() == before
