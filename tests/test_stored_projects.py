"""What earlier releases stored, in tests/fixtures, opens whole."""

import json
import shutil

import pytest
import yaml

from router.testing import ScriptedModel, act, op, reply
from tests.daemon.conftest import Daemon
from tests.daemon.test_http import Api
from tests.support import CHECKOUT, cli, invoke, send_anew

FIXTURES = CHECKOUT / "tests/fixtures"


@pytest.fixture
def release(tmp_path):
    return shutil.copytree(FIXTURES / "release-963f37b", tmp_path / "project")


def answer(root, *command):
    stdout, failure = invoke("--project", root, *command, "--json")
    assert not failure
    return json.loads(stdout)


def test_both_layers_a_workspace_and_each_conversation_reach_the_next_turn(release, caplog):
    model = ScriptedModel(act(op("read", "list.md")), "Oats.", "Still sleet.")
    assert send_anew(release, "my list?", model).op_results[0].content.strip() == "- oats"
    send_anew(release, "and now?", model, conversation="Trip 2")
    main, _, trip = (request.prompt for request in model.requests)
    facts = ("The user drinks sencha", "Sits by the window", "I drink rooibos", "Put oats in")
    assert [fact for fact in facts if fact not in main] == []
    assert ("Sleet until noon" in trip, "PX204" in main + trip) == (True, False)
    assert not caplog.records


def test_versions_events_spend_and_topologies_are_read(release):
    assert answer(release, "memory", "restore", "Drink")["description"] == "The user drinks rooibos"
    stored = [x for file in release.glob(".reyn/events/**/*.jsonl") for x in file.open()]
    events = answer(release, "events")
    assert sorted(map(json.dumps, events)) == sorted(json.dumps(json.loads(x)) for x in stored)
    tree, _ = invoke("--project", release, "events", "--chain", "3f4fd956")
    assert "saved “Drink”: The user drinks sencha (replacing: The user drinks rooibos)" in tree
    assert sum(row["calls"] for row in answer(release, "cost")) == 9
    assert answer(release, "topology", "show", "home")["leader"] == "default"


def test_the_gate_still_hands_over(release):
    result = send_anew(
        release, "will it rain at 5", ScriptedModel(weather="Rain."), conversation="new"
    )
    assert (result.route, result.usage.model_calls) == (["default", "weather"], 1)


def test_a_guest_finds_her_conversation(release, server):
    (release / "reyn.local.yaml").write_text(
        f"api_base: {server.url}\nchannels: {{http.main: {{port: 0}}}}"
    )
    (release / ".env").write_text("ANA_TOKEN=ana-token-0123456789")
    daemon = Daemon(release)
    try:
        Api(daemon).say("Which parcel?", "ana", conversation="c1")
    finally:
        daemon.process.kill()
        daemon.process.wait()
    sent = json.dumps(server.requests[0])
    assert ("PX204" in sent, "sencha" in sent) == (True, False)


def test_the_cassette_shows_and_can_be_refreshed(release, server):
    file = release / "cassettes/two-turns.yaml"
    assert "default> I row" in cli(release, "cassette", "show", file).stdout
    assert "bundled" in cli(release, "cassette", "verify", file).stderr
    turns = yaml.safe_load(file.read_text())["turns"]
    server.answer(*(call["output"] for turn in turns for call in turn["calls"]))
    (release / "reyn.local.yaml").write_text(f"api_base: {server.url}")
    assert cli(release, "cassette", "refresh", file).returncode == 0
    assert answer(release, "cassette", "verify", file)[0]["ok"]
    refreshed = yaml.safe_load(file.read_text())["turns"]
    assert [(t["user"], t["reply"]) for t in refreshed] == [(t["user"], t["reply"]) for t in turns]


def test_a_project_of_the_original_reyn_opens_and_chats_on(tmp_path):
    root = shutil.copytree(FIXTURES / "original-project", tmp_path / "project")
    model = ScriptedModel(reply())
    send_anew(root, "and now?", model, agent="ceo")
    assert all(
        said in model.requests[0].prompt for said in ("hi there", "final", "vp_eng", "[User Role]")
    )
    tree, _ = invoke("--project", root, "events", "--chain", "7b5888f2")
    assert all(agent in tree for agent in ("ceo", "vp_eng", "eng_a", "eng_b"))
