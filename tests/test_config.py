import re

import pytest

from router import Project
from router.config import DEFAULT_MODEL
from router.errors import ConfigError
from router.testing import act, hand_over, op, reply


def test_with_nothing_configured_the_model_is_the_embedded_one(site):
    assert Project.open(site.root).session().model.name == DEFAULT_MODEL


def test_later_files_and_then_the_flag_win(site):
    site.write("reyn.yaml", "model: a/one\nlimits: {llm: {timeout: 5, max_retries: 1}}")
    site.write("reyn.local.yaml", "model: a/two\nlimits:\n  llm:\n    timeout: 7\nchat:\n")
    site.write(".reyn/config.yaml", "model: a/three")
    project = Project.open(site.root)
    model = project.session().model
    assert (model.name, model.timeout, project.settings.limits.llm.max_retries) == ("a/three", 7, 1)
    assert Project.open(site.root, model="a/four").session().model.name == "a/four"


async def test_a_model_is_chosen_by_phase_then_agent_then_project(site):
    site.settings(model="std", models={"std": "a/std", "light": {"model": "a/light"}})
    site.agents("b", model="light")
    site.phase("act", model="a/acting")
    await site.send("hi", hand_over("b"), b=[act(op("glob", "*")), reply()])
    assert [request.model for request in site.model.requests] == ["a/std", "a/light", "a/acting"]


def test_an_unknown_key_is_a_warning_with_a_suggestion(site, caplog):
    site.write("reyn.yaml", "modle: a/b\nmodels: {x: {model: a/b, api_bas: y}}")
    Project.open(site.root)
    assert "'modle' (did you mean 'model'?)" in caplog.text
    assert "'models.x.api_bas' (did you mean 'api_base'?)" in caplog.text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("model: a/b\n\tlimits: 1\n", "reyn.yaml, line 2"),
        ("- a\n- b", "reyn.yaml, line 1"),
        (b"model: a/b\n# caf\xe9", "reyn.yaml, line 2: not UTF-8"),
        ("limits: {llm: {timeout: soon}}", "limits.llm.timeout"),
        ("multi_agent: {max_hop_depth: -1}", "multi_agent.max_hop_depth"),
        ("model: standrd\nmodels: {standard: a/b}", "did you mean 'standard'"),
        ("api_base: http://127.0.0.1:1/v1", "not `model`"),
        ("model: x\napi_base: localhost:1", "api_base"),
        ("model: " + "[" * 50_000, "nesting depth"),
        ("model: !!python/object/apply:os.getcwd []", "reyn.yaml, line 1"),
    ],
    ids=range(10),
)
def test_bad_settings_name_the_cause(site, text, message):
    site.write("reyn.yaml", text)
    with pytest.raises(ConfigError, match=re.escape(message)):
        Project.open(site.root)


def test_a_profile_with_an_unknown_model_is_refused_by_its_dotted_key(site):
    site.agents("b", model="ligth")
    with pytest.raises(ConfigError, match=re.escape("agents.b.model: unknown model 'ligth'")):
        Project.open(site.root)


def test_a_key_does_not_follow_a_model_to_another_endpoint_or_provider(site):
    site.settings(model="openai/gpt-4o", api_key_env="WORK")
    keys = [
        Project.open(site.root, model=m).session().model.api_key_env
        for m in ("openai/o3", "groq/x")
    ]
    assert keys == ["WORK", None]
    site.settings(api_base="http://127.0.0.1:1/v1")
    site.write("reyn.local.yaml", "api_base: http://127.0.0.1:2/v1")
    assert Project.open(site.root).session().model.api_key_env is None
