"""The API for applications."""

import asyncio
import gc
import warnings
from dataclasses import dataclass
from typing import Literal

import msgspec
import pydantic
import pytest

from router import Agent, Context, Project, RouterError, tool
from router.errors import DecisionError, InputError
from router.testing import ScriptedModel, act, call, delay, hand_over, op, remember, reply
from tests.toolbox.strict_rules import assert_strict


@tool(read_only=True)
def plan(context: Context) -> str:
    """Look up the user's plan."""
    return f"{context.user} has {context.values['plan']}"


def refund(amount: float, context: Context) -> str:
    """Pay an amount back."""
    return f"paid {amount} with {sorted(context.values)}"


AGENTS = [Agent("default", role="Front desk"), Agent("billing", "Refunds", tools=[plan, refund])]


@dataclass
class Ticket:
    title: str
    urgency: Literal["low", "high"]
    order: int | None
    tags: tuple[str, ...] = ()


class Struct(msgspec.Struct):
    title: str
    counts: dict[str, int]


class Model(pydantic.BaseModel):
    title: str = pydantic.Field(max_length=5)


def stored(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


async def test_agents_in_code_get_context_for_tools_and_instructions_for_the_model(tmp_path):
    with ScriptedModel(hand_over("billing"), billing=[call("plan"), "Fine."]) as model:
        async with Project.create(tmp_path / "state", agents=AGENTS, model=model) as project:
            context = {"plan": "pro", "token": "HIDDEN", "database": object()}
            session = project.session(user="ana", conversation="t1")
            result = await session.send("My plan?", context=context, instructions="Be brief.")
    assert result.route == ["default", "billing"] and "ana has pro" in model.requests[-1].prompt
    assert all("Be brief." in request.messages[0].content for request in model.requests)
    assert "HIDDEN" not in str(model.requests) + str(stored(tmp_path))


def test_a_template_can_print_the_context(reyn):
    reyn.write("prompts/classify.j2", "Plan: {{ context.plan }}")
    reyn.script("OK")
    reyn.send("hi", context={"plan": "pro"})
    assert reyn.requests[0].messages[0].content == "Plan: pro"


async def test_a_turn_that_waits_keeps_its_plain_context_and_instructions(tmp_path):
    model = ScriptedModel(call("refund", amount=5), "Done.")
    async with Project.create(tmp_path, AGENTS, model=model) as project:
        session, context = project.session("billing", user="ana"), {"plan": "pro", "old": object()}
        (approval,) = (await session.send("Refund", context=context, instructions="Brief!")).pending
    async with Project.create(tmp_path, AGENTS, model=model) as project:
        assert (await project.decide(approval.id, True, context={"new": object()})).ok
    assert "['new', 'plan']" in (prompt := model.requests[-1].prompt) and "Brief!" in prompt


@pytest.mark.parametrize(
    ("arguments", "fault"),
    [
        ({"agents": []}, "at least one Agent"),
        ({"agents": [Agent("a"), Agent("a")]}, "given twice"),
        ({"agents": [Agent("a", risk_profile="x")]}, "no risk profile 'x'"),
        ({"agents": [Agent("a", tools=[plan, tool(name="plan")(refund)])]}, "two different tools"),
        ({"topologies": [{"name": "t", "kind": "network", "members": ["x"]}]}, "not an agent"),
        ({"retension": {}}, "retention"),
        ({"chat": {"history_tokens": -1}}, "history_tokens"),
    ],
)
def test_a_faulty_definition_is_named_and_changes_nothing(tmp_path, arguments, fault):
    Project.create(tmp_path, AGENTS, model="openai/m")
    before = stored(tmp_path)
    with pytest.raises(RouterError, match=fault):
        Project.create(tmp_path, **{"agents": AGENTS, "model": "openai/m"} | arguments)
    assert stored(tmp_path) == before


async def test_the_code_is_the_definition_and_the_folder_keeps_the_data(tmp_path, reyn):
    model = ScriptedModel(remember("Pet", "A cat"), "Hello")
    await Project.create(tmp_path, AGENTS, model=model).session().send("cat")
    await Project.create(tmp_path, AGENTS[:1], model=model).session().send("hi")
    assert "A cat" in model.requests[-1].prompt and "billing" not in model.requests[-1].prompt
    with pytest.raises(InputError, match=r"use Project\.open"):
        Project.create(reyn.root, AGENTS, model=model)


def test_agents_in_code_work_with_the_test_kit(reyn):
    reyn.agents(*AGENTS)
    reyn.allow_tools("plan")
    reyn.script(hand_over("billing"), billing=[call("plan"), "Fine."])
    assert reyn.send("hi", user="ana", context={"plan": "pro"}).ok
    assert "ana has pro" in reyn.requests[-1].prompt


@pytest.mark.parametrize(
    ("kind", "written", "expected"),
    [
        (
            Ticket,
            {"title": "Late", "urgency": "low", "order": None, "tags": None},
            Ticket("Late", "low", None),
        ),
        (Struct, '{"title": "Late", "counts": {"a": 1}}', Struct("Late", {"a": 1})),
        (Model, {"title": "Late"}, Model(title="Late")),
    ],
)
def test_typed_output_takes_one_call_and_a_strict_schema(reyn, kind, written, expected):
    reyn.script(reply(written))
    assert reyn.send("Sum this up", output=kind).output == expected
    assert_strict(reyn.requests[0].schema)
    assert "{title: string" in reyn.requests[0].prompt


def test_output_that_does_not_fit_is_asked_for_again_and_then_an_error(reyn):
    reyn.script(reply({"title": "Too long"}), reply({"title": "Short"}), *["Plain words"] * 3)
    assert reyn.send("hi", output=Model).output.title == "Short"
    assert "at most 5 characters" in reyn.requests[-1].prompt
    with pytest.raises(DecisionError, match="no JSON object"):
        reyn.send("hi", output=Model)


def test_a_delegate_gives_the_typed_output(reyn):
    reyn.agent("billing")
    reyn.script(
        hand_over("billing") | {"reply_text": "One moment."}, billing=[reply({"title": "A"})]
    )
    assert reyn.send("hi", output=Model).output == Model(title="A")


@pytest.mark.parametrize(
    "options", [{"output": int}, {"output": Model(title="")}, {"context": []}, {"instructions": 1}]
)
def test_a_wrong_option_is_named(reyn, options):
    with pytest.raises(InputError, match=f"`{next(iter(options))}` is"):
        reyn.send("hi", **options)


async def test_a_stream_gives_the_whole_text_and_then_the_result(tmp_path, server):
    lists = {"remember": [], "ops": [], "messages_to_agents": []}
    server.answer(reply("one two three", **lists), act(op("delete", "missing")), reply("Hm."))
    async with Project.create(tmp_path, AGENTS, model="m", api_base=server.url) as project:
        pieces = [piece async for piece in project.session().stream("hi")]
        assert len(pieces) > 1 and "".join(pieces) == "one two three"
        stream = project.session().stream("delete it")
        text = "".join([piece async for piece in stream])
    assert text == stream.result.text and "Error: " in text


async def test_an_abandoned_stream_ends_its_turn(tmp_path):
    words = hand_over("billing") | {"reply_text": "One moment."}
    model = ScriptedModel(words, "Next.", billing=[delay(60)])
    async with Project.create(tmp_path, AGENTS, model=model) as project:
        async for _ in project.session().stream("hi"):
            break
        async with asyncio.timeout(5):
            assert (await project.session().send("again")).text == "Next."


async def test_route_names_the_agent_and_neither_runs_nor_keeps_anything(tmp_path):
    model = ScriptedModel(hand_over("billing"), remember("Pet", "A cat"))
    async with Project.create(tmp_path, AGENTS, model=model) as project:
        session, before = project.session(user="ana"), stored(tmp_path)
        assert [await session.route(text) for text in ("charged", "cat")] == ["billing", "default"]
    assert {path.parent.name for path in stored(tmp_path).keys() - before.keys()} == {"spend"}


def test_a_project_survives_a_second_loop_and_leaves_nothing_open(tmp_path, server):
    project = Project.create(tmp_path, AGENTS, model="m", api_base=server.url)
    gc.collect()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        replies = [asyncio.run(project.session().send("hi")).text for _ in range(2)]
        del project
        gc.collect()
    assert (replies, [w for w in caught if "client" in str(w.message)]) == (["hello"] * 2, [])


async def test_callbacks_may_be_async_and_one_that_fails_does_not_fail_the_turn(reyn, caplog):
    types = []

    async def slowly(event):
        await asyncio.sleep(0.01 if not types else 0)
        types.append(event.type)

    reyn.script("Hello")
    assert (await reyn.asend("hi", on_event=slowly, on_text=lambda piece: 1 / 0)).ok
    assert types == [event["type"] for event in reyn.events()]
    assert "ZeroDivisionError" in caplog.text


async def test_routing_counts_against_a_persons_cap_whose_details_they_are_not_told(tmp_path):
    cost = {"per_user": {"daily_tokens": {"hard_limit": 10}}}
    project = Project.create(tmp_path, AGENTS, model=ScriptedModel("Hi"), cost=cost)
    await project.session(user="ana").route("hi")
    with pytest.raises(RouterError, match="per_user") as failure:
        await project.session(user="ana").send("hi")
    assert "per_user" not in failure.value.result.text
