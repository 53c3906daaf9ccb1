import json
import re
from datetime import date

import pytest

from router import Project
from router.errors import ConfigError
from router.testing import ScriptedModel, act, hand_over, op, remember, reply
from tests.support import copy_to, write_phase


def test_the_first_request_is_under_1000_tokens(live, server):
    live.send("hello")
    from router.models.via_litellm import import_litellm

    request = server.requests[0]
    parts = [json.dumps(request["response_format"]), *(m["content"] for m in request["messages"])]
    assert import_litellm().token_counter(text="\n".join(parts)) < 1000


def test_the_schema_is_strict_and_names_the_agents_as_an_enum(reyn):
    reyn.agent("billing")
    reyn.agent("chef")
    reyn.script(reply())
    reyn.send("hi")
    schema = reyn.requests[0].schema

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


def test_the_last_message_ends_with_the_incoming_text_verbatim(reyn):
    reyn.remember("Role", "{{ 7 * 7 }} engineer")
    text = "  {{ 6 * 7 }} {% raw %}\n\nsecond line \n"
    reyn.script(reply())
    reyn.send(text)
    last = reyn.requests[0].messages[-1]
    assert last.role == "user"
    assert last.content.endswith(f"\n{text}")
    assert "{{ 7 * 7 }} engineer" in last.content


async def test_requests_are_the_same_in_any_folder_and_start_with_stable_text(reyn, tmp_path):
    reyn.agent("b", role="Second")
    reyn.agent("a", role="First")
    requests = []
    for root in (copy_to(reyn, tmp_path / "other"), reyn.root):
        model = ScriptedModel(default=[remember("Pet", "a cat"), reply()])
        async with Project.open(root, model=model, today=lambda: date(2030, 5, 6)) as project:
            await project.session().send("I have a cat")
            await project.session().send("hi")
        requests.append(model.requests)
    assert requests[0] == requests[1]
    before, after = requests[0]
    assert before.messages[0] == after.messages[0]
    assert "2030-05-06" in before.prompt
    assert ".reyn/agents/default/memory" in before.prompt


def test_identity_is_private_and_peers_see_one_line_of_a_role(reyn):
    reyn.agent("chef", role="Cooks\nSecret sauce")
    reyn.write(".reyn/agents/chef/IDENTITY.md", "Grumpy")
    reyn.write("REYN.md", "A restaurant")
    reyn.script(hand_over("chef"), chef=[reply()])
    reyn.send("hi")
    front, chef = (request.prompt for request in reyn.requests)
    assert [word in front for word in ("Cooks", "restaurant", "sauce", "Grumpy")] == [1, 1, 0, 0]
    assert all(word in chef for word in ("Cooks", "restaurant", "sauce", "Grumpy"))


def test_a_project_file_replaces_the_bundled_one_of_that_name(reyn):
    reyn.write("prompts/classify.j2", "\ufeffBe {{ chat_id }}. {{ memory_index.status }}\r\n")
    reyn.script(act(op("glob", "*")), reply())
    reyn.send("hi")
    classify, acting = reyn.requests
    assert [m.content for m in classify.messages] == ["Be default. not_found", "hi"]
    assert "JSON" in acting.messages[0].content


@pytest.mark.parametrize(
    "template",
    ["x\n{{ nosuch }}", "x\n{% if %}", "x\n{{ ''.__class__.__mro__ }}", "x\n{{ 1 / 0 }}"],
)
def test_a_broken_template_names_its_file_and_line(reyn, template):
    reyn.write("prompts/classify.j2", template)
    with pytest.raises(ConfigError, match=re.escape("prompts/classify.j2, line 2")):
        reyn.send("hi")


def test_a_template_includes_nothing_outside_the_prompt_folders(reyn):
    reyn.write("prompts/classify.j2", "{% include '../reyn.yaml' %}")
    with pytest.raises(ConfigError, match="there is no prompt"):
        reyn.send("hi")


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
def test_a_bad_phase_is_refused_before_anything_runs(reyn, fields, message):
    write_phase(reyn, "act", **fields)
    with pytest.raises(ConfigError, match=re.escape(message)):
        Project.open(reyn.root)


def test_very_many_agents_are_not_an_enum_and_can_still_be_reached(reyn):
    for number in range(251):
        reyn.agent(f"agent{number}")
    reyn.script(hand_over("agent250"), agent250=["Here"])
    result = reyn.send("hi")
    assert result.route == ["default", "agent250"]
    assert "agent250" not in str(reyn.requests[0].schema)


def test_declared_topics_narrow_the_schema_to_what_is_possible(reyn):
    reyn.agent("chef")
    write_phase(reyn, "classify", allowed_ops=["read"])
    reyn.write(
        "prompts/classify.j2",
        """{{ topic("chat", "joke", intent="reply") }}
        {{ topic("fact", intent="reply", remember=true) }}
        {{ topic("food", intent="delegate", to="chef") }}
        {{ topic("rain", intent="delegate", to="weather") }}
        {{ topic("file", intent="act", ops=[{"read": [], "write": []}]) }}""",
    )
    reyn.script(reply())
    reyn.send("hi")
    branches = [branch["properties"] for branch in reyn.requests[0].schema["anyOf"]]
    assert [branch["topic"]["enum"] for branch in branches] == [
        ["chat", "joke"],
        ["food"],
        ["file"],
    ]
    assert "write" not in json.dumps(branches)
