import json
import os
import re

import pytest

from router import Project
from router.errors import ConfigError, ModelError
from router.testing import act, delay, error, hand_over, op, reply
from tests.support import printed, send_anew, write_phase


def model_of(reyn, *options):
    return json.loads(printed(reyn, "prompts", "show", "--json", *options))["model"]


def test_with_nothing_configured_the_model_is_the_embedded_one(reyn):
    assert model_of(reyn) == "local/HuggingFaceTB/SmolLM3-3B"


def test_later_files_and_then_the_flag_win(reyn):
    reyn.write("reyn.yaml", "model: a/one\nlimits: {llm: {timeout: 5, max_retries: 1}}")
    reyn.write("reyn.local.yaml", "model: a/two\nlimits:\n  llm:\n    timeout: 0.3\nchat:\n")
    reyn.write(".reyn/config.yaml", "model: a/three")
    assert (model_of(reyn), model_of(reyn, "--model", "a/four")) == ("a/three", "a/four")
    reyn.script(error(status=429), error(status=429), delay(60))
    with pytest.raises(ModelError, match="HTTP 429"):
        reyn.send("tried twice")
    with pytest.raises(ModelError, match=r"no whole answer in 0\.3 s"):
        reyn.send("too slow")


def test_a_model_is_chosen_by_phase_then_agent_then_project(reyn):
    reyn.settings(model="std", models={"std": "a/std", "light": {"model": "a/light"}})
    reyn.agent("b", model="light")
    write_phase(reyn, "act", model="a/acting")
    reyn.script(hand_over("b"), b=[act(op("glob", "*")), reply()])
    reyn.send("hi")
    assert [request.model for request in reyn.requests] == ["a/std", "a/light", "a/acting"]


def test_an_unknown_key_is_a_warning_with_a_suggestion(reyn, caplog):
    reyn.write("reyn.yaml", "model: a/b\nmodle: a/b\nmodels: {x: {model: a/b, api_bas: y}}")
    Project.open(reyn.root)
    assert "'modle' (did you mean 'model'?)" in caplog.text
    assert "'models.x.api_bas' (did you mean 'api_base'?)" in caplog.text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("model: a/b\n\tlimits: 1\n", "reyn.yaml, line 2"),
        ("- a\n- b", "reyn.yaml, line 1"),
        (b"\xff\xfe\x00", "reyn.yaml: not UTF-8"),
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
def test_bad_settings_name_the_cause(reyn, text, message):
    reyn.write("reyn.yaml", text)
    with pytest.raises(ConfigError, match=re.escape(message)):
        Project.open(reyn.root)


def test_a_profile_with_an_unknown_model_is_refused_by_its_dotted_key(reyn):
    reyn.agent("b", model="ligth")
    with pytest.raises(ConfigError, match=re.escape("agents.b.model: unknown model 'ligth'")):
        Project.open(reyn.root)


def test_a_key_does_not_follow_a_model_to_another_endpoint_or_provider(reyn, server):
    reyn.settings(model="openai/gpt-6-luna", api_key_env="WORK")
    with pytest.raises(ConfigError, match="set WORK"):
        send_anew(reyn.root, "hi", "openai/o3")
    os.environ["WORK"] = "work-key-0123456789"
    os.environ |= {"HOSTED_VLLM_API_BASE": server.url, "HOSTED_VLLM_API_KEY": "its-own-key"}
    send_anew(reyn.root, "hi", "hosted_vllm/x")
    reyn.settings(api_base=f"{server.url}/work")
    reyn.write("reyn.local.yaml", f"api_base: {server.url}")
    send_anew(reyn.root, "hi")
    keys = [[v for k, v in sent.items() if k.lower() == "authorization"] for sent in server.headers]
    assert keys == [["Bearer its-own-key"], []]
