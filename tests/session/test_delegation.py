import asyncio

import pytest

from router.errors import ModelError
from router.testing import ScriptedModel, consult, error, hand_over, reply
from tests.support import send_anew


def run(reyn, rule):
    reyn.script(rule)
    return asyncio.run(asyncio.wait_for(reyn.asend("hi"), 20))


def test_a_hand_over_is_two_calls_and_forwards_the_message(reyn):
    reyn.agent("billing")
    reyn.script(hand_over("billing"), billing=[reply("Refunded.")])
    result = reyn.send("a refund")
    assert (result.text, result.usage.model_calls) == ("[billing] Refunded.", 2)
    assert reyn.requests[1].messages[-1].content == "a refund"
    sources = [line["meta"].get("source") for line in reyn.history() + reyn.history("billing")]
    assert sources == [
        *(None, "agent_request_outgoing", "agent_response", None),
        *("agent_request", "agent_response_outgoing"),
    ]


def test_a_consultation_is_three_calls_and_the_act_phase_reads_the_answer(reyn):
    reyn.agent("billing")
    reyn.script(consult("billing", request="How much?"), "It is 5.", billing="Five euros")
    result = reyn.send("price")
    assert (result.text, result.usage.model_calls) == ("It is 5.", 3)
    assert "Five euros" in reyn.requests[2].messages[-1].content


def test_two_hops_share_a_chain_and_credit_the_author_once(reyn):
    reyn.agent("lead")
    reyn.agent("dev", role="The dev role")
    reyn.topology("top", "team", ["default", "lead"], "default")
    reyn.topology("eng", "team", ["lead", "dev"], "lead")
    shown = []
    reyn.script(hand_over("lead"), lead=hand_over("dev"), dev=reply("# Done", remember=[], ops=[]))
    result = reyn.send("build", on_text=shown.append)
    assert result.text == "".join(shown) == "[dev]\n# Done"
    assert result.route == ["default", "lead", "dev"]
    assert {event["chain_id"] for event in reyn.events()} == {result.chain_id}
    assert "The dev role" not in reyn.requests[0].prompt


def test_an_answer_returns_along_a_pipeline_without_an_edge(reyn):
    reyn.agent("second")
    reyn.topology("line", "pipeline", ["default", "second"])
    reyn.script(hand_over("second"), second=[reply("x")])
    assert reyn.send("go").text == "[second] x"


def test_agents_that_always_hand_over_to_each_other_stop_with_one_message(reyn):
    reyn.agent("front")
    reyn.agent("billing")
    reyn.script(front=lambda _: hand_over("billing"), billing=lambda _: hand_over("front"))
    result = reyn.send("hi", agent="front")
    assert result.text.count("front → billing → front") == len(result.failures) == 1
    assert result.usage.model_calls == 2


@pytest.mark.parametrize("fault", ["fails", "hangs"])
def test_one_delegates_failure_is_stated_once_beside_the_others_answer(reyn, fault):
    reyn.agent("chef")
    reyn.agent("shopper")
    reyn.settings(multi_agent={"chain_timeout_seconds": 0.3})

    async def rule(request):
        if request.agent == "shopper":
            await asyncio.sleep(60 if fault == "hangs" else 0)
            raise ModelError("down", status=401)
        return reply("Soup") if request.agent == "chef" else hand_over("chef", "shopper")

    result = run(reyn, rule)
    assert result.reply == "[chef] Soup"
    assert result.text.count("shopper") == len(result.failures) == 1
    assert len(reyn.events("chain_timeout")) == (fault == "hangs")


def test_a_time_out_two_hops_down_keeps_the_answers_that_arrived(reyn):
    reyn.agent("lead")
    reyn.agent("quick")
    reyn.agent("slow")
    reyn.settings(multi_agent={"chain_timeout_seconds": 1.5})

    async def rule(request):
        await asyncio.sleep(60 if request.agent == "slow" else 0)
        plans = {"default": hand_over("lead"), "lead": hand_over("quick", "slow")}
        return plans.get(request.agent, reply("Here"))

    result = run(reyn, rule)
    assert result.reply == "[quick] Here"
    assert "slow did not answer in time" in result.text


def test_a_consulted_agents_failure_is_reported_whatever_the_model_says(reyn):
    reyn.agent("billing")
    reyn.script(consult("billing"), "All fine!", billing=error("down", status=401))
    result = reyn.send("hi")
    assert not result.ok
    assert "billing failed" in result.text
    assert "billing failed" in reyn.requests[-1].messages[-1].content


def test_delegates_run_at_once_and_answer_in_the_order_asked(reyn):
    reyn.agent("a")
    reyn.agent("b")
    b_answered = asyncio.Event()

    async def rule(request):
        if request.agent == "a":
            await b_answered.wait()
        elif request.agent == "b":
            b_answered.set()
        return hand_over("a", "b") if request.agent == "default" else reply(request.agent.upper())

    assert run(reyn, rule).text == "[a] A\n\n[b] B"


def test_the_same_request_twice_is_sent_once(reyn):
    reyn.agent("chef")
    decision = hand_over("chef", "chef")
    decision["messages_to_agents"].append({"to": "chef", "request": "dinner"})
    reyn.script(decision, chef=[reply("Soup")])
    assert reyn.send("dinner").text == "[chef] Soup"
    assert len(reyn.events("agent_message_sent")) == 1


async def test_crossing_conversations_neither_deadlock_nor_swap(reyn):
    reyn.agent("a")
    reyn.agent("b")
    both_asking = asyncio.Barrier(2)

    async def rule(request):
        last = request.messages[-1].content
        if last == "start":
            await both_asking.wait()
            return consult("b" if request.agent == "a" else "a", request=f"from {request.agent}")
        return reply(f"{request.agent} read <{last}>")

    reyn.script(rule)
    async with asyncio.timeout(20):
        a, b = await asyncio.gather(*(reyn.asend("start", agent=name) for name in "ab"))
    assert "b read <from a>" in a.text
    assert "a read <from b>" in b.text
    assert [line["seq"] for line in reyn.history("a")] == [1, 2, 3, 4, 5, 6]


@pytest.mark.parametrize("why", ["no topology permits", "is disabled"])
def test_a_send_without_permit_is_refused_and_shown(reyn, why):
    reyn.agent("hr", role="The hr role", enabled=why != "is disabled")
    if why != "is disabled":
        reyn.topology("alone", "network", ["hr"])
    reyn.script(hand_over("hr"))
    result = reyn.send("hi")
    assert "The hr role" not in reyn.requests[0].prompt
    assert why in result.text
    assert [e["type"] for e in reyn.events("agent_message_sent", "agent_message_refused")] == [
        "agent_message_refused"
    ]


def test_an_edge_removed_while_the_model_thinks_is_gone_at_the_send(reyn):
    reyn.agent("hr", role="The hr role")

    async def rule(request):
        assert "The hr role" in request.prompt
        reyn.topology("alone", "network", ["hr"])
        return hand_over("hr")

    assert run(reyn, rule).delegations[0].status == "refused"


def test_depth_is_bounded(reyn):
    reyn.agent("a")
    reyn.agent("b", role="The b role")
    reyn.settings(multi_agent={"max_hop_depth": 1})
    reyn.script(hand_over("a"), a=[hand_over("b")])
    result = reyn.send("hi")
    assert "max_hop_depth" in result.text
    assert "The b role" not in reyn.requests[1].prompt


def test_model_calls_are_bounded_across_the_chain(reyn):
    reyn.agent("a")
    reyn.settings(multi_agent={"max_model_calls": 4})
    reyn.script(lambda _: consult("a"), a=lambda _: "Arrived")
    result = reyn.send("hi")
    assert result.reply == "[a] Arrived"
    assert "max_model_calls" in result.failures[0]
    assert len(reyn.requests) == 4


def test_a_delegate_that_opts_out_sees_only_its_own_history_of_that_conversation(reyn):
    reyn.agent("a", sees_conversation=False)
    reyn.script(reply())
    reyn.send("front only", conversation="one")
    for conversation, text in [("one", "first"), ("two", "other"), ("one", "second")]:
        reyn.script(hand_over("a"), a=[reply()])
        reyn.send(text, conversation=conversation)
    assert [m.content for m in reyn.requests[-1].messages[1::2]] == ["first", "second"]


def test_a_fault_in_a_test_double_is_not_turned_into_a_reply(reyn):
    reyn.agent("a")
    reyn.agent("b")
    model = ScriptedModel(default=[hand_over("a", "b")], a=[reply()])
    with pytest.raises(AssertionError, match="b in phase classify"):
        send_anew(reyn.root, "hi", model)
