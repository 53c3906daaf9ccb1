import json
import re
from datetime import date

import pytest

from router import Project
from router.errors import ConfigError
from router.testing import ScriptedModel, act, hand_over, op, remember, reply
from tests.support import Site


async def test_the_first_request_is_under_1000_tokens(served, server):
    await served.send("hello")
    from router.models.via_litellm import import_litellm

    request = server.requests[0]
    parts = [json.dumps(request["response_format"]), *(m["content"] for m in request["messages"])]
    assert import_litellm().token_counter(text="\n".join(parts)) < 1000


async def test_the_schema_is_strict_and_names_the_agents_as_an_enum(site):
    site.agents("billing", "chef")
    await site.send("hi", reply())
    schema = site.model.requests[0].schema

    def check(node):
        assert not {"$ref", "oneOf"} & node.keys()
        if node.get("type") == "object":
            assert node["required"] == list(node["properties"])
            assert node["additionalProperties"] is False
        below = [*node.get("properties", {}).values(), *node.get("anyOf", []), node.get("items")]
        for child in filter(None, below):
            check(child)

    check(schema)
    to = schema["properties"]["messages_to_agents"]["items"]["properties"]["to"]
    assert to["enum"] == ["billing", "chef"]
    assert list(schema["properties"])[-1] == "reply_text"


async def test_the_last_message_ends_with_the_incoming_text_verbatim(site):
    site.entry("user_role", "Role", "{{ 7 * 7 }} engineer")
    text = "  {{ 6 * 7 }} {% raw %}\n\nsecond line \n"
    await site.send(text, reply())
    last = site.model.requests[0].messages[-1]
    assert last.role == "user"
    assert last.content.endswith(f"\n{text}")
    assert "{{ 7 * 7 }} engineer" in last.content


async def test_requests_are_the_same_in_any_folder_and_start_with_stable_text(tmp_path):
    requests = []
    for name in ("one", "two"):
        site = Site(tmp_path / name)
        site.agents("b", "a")
        model = ScriptedModel(default=[remember("Pet", "a cat"), reply()])
        async with Project.open(site.root, model=model, today=lambda: date(2030, 5, 6)) as project:
            await project.session().send("I have a cat")
            await project.session().send("hi")
        requests.append(model.requests)
    assert requests[0] == requests[1]
    before, after = requests[0]
    assert before.messages[0] == after.messages[0]
    assert "2030-05-06" in before.prompt
    assert ".reyn/agents/default/memory" in before.prompt


async def test_identity_is_private_and_peers_see_one_line_of_a_role(site):
    site.agents("chef", role="Cooks\nSecret sauce")
    site.write(".reyn/agents/chef/IDENTITY.md", "Grumpy")
    site.write("REYN.md", "A restaurant")
    await site.send("hi", hand_over("chef"), chef=[reply()])
    front, chef = (request.prompt for request in site.model.requests)
    assert [word in front for word in ("Cooks", "restaurant", "sauce", "Grumpy")] == [1, 1, 0, 0]
    assert all(word in chef for word in ("Cooks", "restaurant", "sauce", "Grumpy"))


async def test_a_project_file_replaces_the_bundled_one_of_that_name(site):
    site.write("prompts/classify.j2", "\ufeffBe {{ chat_id }}. {{ memory_index.status }}\r\n")
    await site.send("hi", act(op("glob", "*")), reply())
    classify, acting = site.model.requests
    assert [m.content for m in classify.messages] == ["Be default. not_found", "hi"]
    assert "JSON" in acting.messages[0].content


@pytest.mark.parametrize(
    "template",
    ["x\n{{ nosuch }}", "x\n{% if %}", "x\n{{ ''.__class__.__mro__ }}", "x\n{{ 1 / 0 }}"],
)
async def test_a_broken_template_names_its_file_and_line(site, template):
    site.write("prompts/classify.j2", template)
    with pytest.raises(ConfigError, match=re.escape("prompts/classify.j2, line 2")):
        await site.send("hi", reply())


async def test_a_template_includes_nothing_outside_the_prompt_folders(site):
    site.write("prompts/classify.j2", "{% include '../reyn.yaml' %}")
    with pytest.raises(ConfigError, match="there is no prompt"):
        await site.send("hi", reply())


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"permissions": {"file.wirte": []}}, "did you mean 'file.write'"),
        (
            {"permissions": {"file.read": [{"path": "a", "scop": "x"}]}},
            "permissions.file.read.scop",
        ),
        ({"allowed_ops": ["reed"]}, "did you mean 'read'"),
        ({"prompt": "nosuch.j2"}, "nosuch.j2"),
        ({"model": "nosuch"}, "phases/act.md: model"),
    ],
)
def test_a_bad_phase_is_refused_before_anything_runs(site, fields, message):
    site.phase("act", **fields)
    with pytest.raises(ConfigError, match=re.escape(message)):
        Project.open(site.root)


async def test_very_many_agents_are_not_an_enum_and_can_still_be_reached(site):
    site.agents(*(f"agent{number}" for number in range(251)))
    result = await site.send("hi", hand_over("agent250"), agent250=["Here"])
    assert result.route == ["default", "agent250"]
    assert "agent250" not in str(site.model.requests[0].schema)


async def test_declared_topics_narrow_the_schema_to_what_is_possible(site):
    site.agents("chef")
    site.phase("classify", allowed_ops=["read"])
    site.write(
        "prompts/classify.j2",
        """{{ topic("chat", "joke", intent="reply") }}
        {{ topic("fact", intent="reply", remember=true) }}
        {{ topic("food", intent="delegate", to="chef") }}
        {{ topic("rain", intent="delegate", to="weather") }}
        {{ topic("file", intent="act", ops=[{"read": [], "write": []}]) }}""",
    )
    await site.send("hi", reply())
    branches = [branch["properties"] for branch in site.model.requests[0].schema["anyOf"]]
    assert [branch["topic"]["enum"] for branch in branches] == [
        ["chat", "joke"],
        ["food"],
        ["file"],
    ]
    assert "write" not in json.dumps(branches)


@pytest.mark.parametrize(
    ("message", "offered", "withheld"),
    [
        ("I like tea.", ["remember"], ["ops"]),
        ("What do I like?", ["chef"], ["remember", "ops"]),
        ("Can you remember that I like tea?", ["remember"], []),
        ("Read `notes/a.md`, not 3.5 or e@mail.com.", ['["notes/a.md"]'], ["delete", "write"]),
        ("What did I write in a.txt?", ["read"], ["write"]),
    ],
)
async def test_a_small_model_is_offered_only_what_the_message_could_mean(
    site, message, offered, withheld
):
    site.agents("chef")
    site.settings(model="tiny", models={"tiny": {"model": "a/b", "small": True}})
    await site.send(message, reply())
    schema = json.dumps(site.model.requests[0].schema)
    assert all(word in schema for word in offered)
    assert not any(word in schema for word in withheld)


async def small_model_branches(site, message):
    site.settings(model="small", models={"small": {"model": "openai/m", "small": True}})
    site.entry("user_allergy", "Allergy", "The user is allergic to peanuts")
    site.entry("user_language", "Language", "The user speaks Welsh")
    await site.send(message, reply())
    branches = (branch["properties"] for branch in site.model.requests[0].schema["anyOf"])
    return {topic: branch for branch in branches for topic in branch["topic"]["enum"]}


@pytest.mark.parametrize(
    ("question", "answers"),
    [
        ("What am I allergic to?", ["My notes say: The user is allergic to peanuts."]),
        ("Do I have allergies?", ["My notes say: The user is allergic to peanuts."]),
        ("Is my son allergic?", None),
        ("What is my age?", None),
        ("What is Welsh?", None),
    ],
)
async def test_a_small_model_must_quote_the_entry_that_answers(site, question, answers):
    branches = await small_model_branches(site, question)
    assert branches["question about me"]["reply_text"].get("enum") == answers


@pytest.mark.parametrize(
    ("message", "deletes"),
    [("Forget my language", True), ("Forget my age", False), ("Forget what you know", False)],
)
async def test_a_small_model_may_forget_only_the_entry_that_is_meant(site, message, deletes):
    branch = (await small_model_branches(site, message))["forget"]
    assert ("user_language.md" in str(branch), "allergy" in str(branch)) == (deletes, False)


@pytest.mark.parametrize(
    ("message", "offered"), [("What does a.txt say?", False), ("Why is site.css slow?", True)]
)
async def test_a_small_model_cannot_hand_over_the_reading_of_a_file(site, message, offered):
    site.agents("web")
    assert ("web" in await small_model_branches(site, message)) == offered
