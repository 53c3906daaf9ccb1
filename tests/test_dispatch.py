import asyncio

import pytest

from router import Project
from router.errors import ModelError
from router.testing import ScriptedModel, consult, hand_over, reply


async def run(site, rule, text="hi"):
    async with Project.open(site.root, model=ScriptedModel(rule)) as project, asyncio.timeout(20):
        return await project.session().send(text)


async def test_a_hand_over_is_two_calls_and_forwards_the_message(site):
    site.agents("billing")
    decision = hand_over("billing") | {"reply_text": "ignored"}
    result = await site.send("a refund", decision, billing=[reply("Refunded.")])
    assert (result.text, result.usage.model_calls) == ("[billing] Refunded.", 2)
    assert site.model.requests[1].messages[-1].content == "a refund"
    sources = [line["meta"].get("source") for line in site.history() + site.history("billing")]
    assert sources == [
        *(None, "agent_request_outgoing", "agent_response", None),
        *("agent_request", "agent_response_outgoing"),
    ]


async def test_a_consultation_is_three_calls_and_the_act_phase_reads_the_answer(site):
    site.agents("billing")
    script = [consult("billing", request="How much?"), reply("It is 5.")]
    result = await site.send("price", *script, billing=[reply("Five euros")])
    assert (result.text, result.usage.model_calls) == ("It is 5.", 3)
    assert "Five euros" in site.model.requests[2].messages[-1].content


async def test_two_hops_share_a_chain_and_credit_the_author_once(site):
    site.agents("lead", "dev")
    site.topology("top", "team", ["default", "lead"], "default")
    site.topology("eng", "team", ["lead", "dev"], "lead")
    shown = []
    others = {"lead": [hand_over("dev")], "dev": [reply("# Done", remember=[], ops=[])]}
    result = await site.send("build", hand_over("lead"), on_text=shown.append, **others)
    assert result.text == "".join(shown) == "[dev]\n# Done"
    assert result.route == ["default", "lead", "dev"]
    assert {event["data"]["chain_id"] for event in site.events()} == {result.chain_id}
    assert "The dev role" not in site.model.requests[0].prompt


async def test_an_answer_returns_along_a_pipeline_without_an_edge(site):
    site.agents("second")
    site.topology("line", "pipeline", ["default", "second"])
    assert (await site.send("go", hand_over("second"), second=[reply("x")])).text == "[second] x"


async def test_agents_that_always_hand_over_to_each_other_stop_with_one_message(site):
    site.agents("front", "billing")
    others = {"billing": [hand_over("front")] * 9}
    result = await site.send("hi", *[hand_over("billing")] * 9, agent="front", **others)
    assert result.text.count("front → billing → front") == len(result.failures) == 1
    assert result.usage.model_calls == 2


@pytest.mark.parametrize("fault", ["fails", "hangs"])
async def test_one_delegates_failure_is_stated_once_beside_the_others_answer(site, fault):
    site.agents("chef", "shopper")
    site.settings(multi_agent={"chain_timeout_seconds": 0.3})

    async def rule(request):
        if request.agent == "shopper":
            await asyncio.sleep(60 if fault == "hangs" else 0)
            raise ModelError("down", status=401)
        return reply("Soup") if request.agent == "chef" else hand_over("chef", "shopper")

    result = await run(site, rule)
    assert result.reply == "[chef] Soup"
    assert result.text.count("shopper") == len(result.failures) == 1
    assert len(site.events("chain_timeout")) == (fault == "hangs")


async def test_a_time_out_two_hops_down_keeps_the_answers_that_arrived(site):
    site.agents("lead", "quick", "slow")
    site.settings(multi_agent={"chain_timeout_seconds": 1.5})

    async def rule(request):
        await asyncio.sleep(60 if request.agent == "slow" else 0)
        plans = {"default": hand_over("lead"), "lead": hand_over("quick", "slow")}
        return plans.get(request.agent, reply("Here"))

    result = await run(site, rule)
    assert result.reply == "[quick] Here"
    assert "slow did not answer in time" in result.text


async def test_a_consulted_agents_failure_is_reported_whatever_the_model_says(site):
    site.agents("billing")
    script = [consult("billing"), reply("All fine!")]
    result = await site.send("hi", *script, billing=[ModelError("down", status=401)])
    assert not result.ok
    assert "billing failed" in result.text
    assert "billing failed" in site.model.requests[-1].messages[-1].content


async def test_delegates_run_at_once_and_answer_in_the_order_asked(site):
    site.agents("a", "b")
    b_answered = asyncio.Event()

    async def rule(request):
        if request.agent == "a":
            await b_answered.wait()
        elif request.agent == "b":
            b_answered.set()
        return hand_over("a", "b") if request.agent == "default" else reply(request.agent.upper())

    assert (await run(site, rule)).text == "[a] A\n\n[b] B"


async def test_the_same_request_twice_is_sent_once(site):
    site.agents("chef")
    decision = hand_over("chef", "chef")
    decision["messages_to_agents"].append({"to": "chef", "request": "dinner"})
    assert (await site.send("dinner", decision, chef=[reply("Soup")])).text == "[chef] Soup"
    assert len(site.events("agent_message_sent")) == 1


async def test_crossing_conversations_neither_deadlock_nor_swap(site):
    site.agents("a", "b")
    both_asking = asyncio.Barrier(2)

    async def rule(request):
        last = request.messages[-1].content
        if last == "start":
            await both_asking.wait()
            return consult("b" if request.agent == "a" else "a", request=f"from {request.agent}")
        return reply(f"{request.agent} read <{last}>")

    async with Project.open(site.root, model=ScriptedModel(rule)) as project, asyncio.timeout(20):
        a, b = await asyncio.gather(*(project.session(name).send("start") for name in "ab"))
    assert "b read <from a>" in a.text
    assert "a read <from b>" in b.text
    assert [line["seq"] for line in site.history("a")] == [1, 2, 3, 4, 5, 6]


@pytest.mark.parametrize("why", ["no topology permits", "is disabled"])
async def test_a_send_without_permit_is_refused_and_shown(site, why):
    site.agents("hr", enabled=why != "is disabled")
    if why != "is disabled":
        site.topology("alone", "network", ["hr"])
    result = await site.send("hi", hand_over("hr"))
    assert "The hr role" not in site.model.requests[0].prompt
    assert why in result.text
    assert [e["type"] for e in site.events("agent_message_sent", "agent_message_refused")] == [
        "agent_message_refused"
    ]


async def test_an_edge_removed_while_the_model_thinks_is_gone_at_the_send(site):
    site.agents("hr")

    async def rule(request):
        assert "The hr role" in request.prompt
        site.topology("alone", "network", ["hr"])
        return hand_over("hr")

    assert (await run(site, rule)).delegations[0].status == "refused"


async def test_depth_is_bounded(site):
    site.agents("a", "b")
    site.settings(multi_agent={"max_hop_depth": 1})
    result = await site.send("hi", hand_over("a"), a=[hand_over("b")])
    assert "max_hop_depth" in result.text
    assert "The b role" not in site.model.requests[1].prompt


async def test_model_calls_are_bounded_across_the_chain(site):
    site.agents("a")
    site.settings(multi_agent={"max_model_calls": 4})
    result = await site.send("hi", *[consult("a")] * 9, a=[reply("Arrived")] * 9)
    assert result.reply == "[a] Arrived"
    assert "max_model_calls" in result.failures[0]
    assert len(site.model.requests) == 4


async def test_a_delegate_sees_its_own_history_of_that_conversation_only(site):
    site.agents("a")
    await site.send("front only", reply(), conversation="one")
    for conversation, text in [("one", "first"), ("two", "other"), ("one", "second")]:
        await site.send(text, hand_over("a"), a=[reply()], conversation=conversation)
    assert [m.content for m in site.model.requests[1].messages[1::2]] == ["first", "second"]


async def test_a_fault_in_a_test_double_is_not_turned_into_a_reply(site):
    site.agents("a", "b")
    model = ScriptedModel(default=[hand_over("a", "b")], a=[reply()])
    async with Project.open(site.root, model=model) as project:
        with pytest.raises(AssertionError, match="b in phase classify"):
            await project.session().send("hi")
