"""Taking access away takes effect, whatever else is wrong with the files."""

import json
import os
import shutil
import signal

import openai
import pytest

from router.secrets import Secrets
from router.testing import op, reply
from tests.daemon.bot_api import TOKEN, BotApi
from tests.daemon.conftest import TOKENS, eventually
from tests.daemon.test_http import CHANNELS, Api, group
from tests.support import read

GROUPS = {
    "owner": group(["default", "helper", "hr"], ["me"], "write"),
    "guests": group(["default"], ["ana"]),
}
FAULTS = ["daemon: {max_pending: many}\n", "model: [unclosed\n"]


@pytest.fixture(autouse=True)
def organisation(live):
    live.agent("helper", role="The helper role")
    live.agent("hr", role="The hr role")
    live.settings(channels=CHANNELS, peer_groups=GROUPS)


def refused_reload(live, daemon, fault=FAULTS[0]):
    live.write("reyn.yaml", read(live, "reyn.yaml") + fault)
    daemon.process.send_signal(signal.SIGHUP)
    daemon.wait_for("keeping the old settings")


def status(api, sender):
    try:
        api.say("hi", sender)
    except openai.APIStatusError as error:
        return error.status_code
    return 200


def peers(api, server):
    api.say("hi")
    return {name for name in ("helper", "hr") if f"{name} role" in json.dumps(server.requests[-1])}


@pytest.mark.parametrize(
    ("new", "owner"), [("", 200), ("short", 200), ("a-new-long-token", 200), (TOKENS["me"], 401)]
)
def test_a_changed_token_stops_working(live, start, new, owner):
    api = Api(start())
    assert status(api, "ana") == 200
    live.write(".env", read(live, ".env").replace(TOKENS["ana"], new))
    refused_reload(live, api.daemon)
    assert [status(api, sender) for sender in ("ana", new or "x", "me")] == [401, 401, owner]


@pytest.mark.parametrize("fault", FAULTS)
def test_a_refused_reload_takes_away_and_grants_nothing(live, server, start, fault):
    live.remember("Locker", "code 4711")
    api = Api(start())
    groups = {"owner": group(["default"], ["me", "stranger"]), "new": group(["default"], ["*"])}
    valid = {"model": "openai/test", "api_base": server.url, "channels": CHANNELS}
    text = "".join(f"{k}: {json.dumps(v)}\n" for k, v in {**valid, "peer_groups": groups}.items())
    live.write("reyn.yaml", text)
    refused_reload(live, api.daemon, fault)
    assert [status(api, sender) for sender in ("ana", "stranger", "me")] == [403, 403, 200]
    assert "4711" not in json.dumps(server.requests[-1])
    assert peers(api, server) == set()
    live.write("reyn.yaml", text)
    api.daemon.process.send_signal(signal.SIGHUP)
    api.daemon.wait_for("reloaded")
    assert status(api, "stranger") == 200


def test_illegible_settings_take_nothing_away(live, start):
    api = Api(start())
    live.write("reyn.yaml", "{{{")
    refused_reload(live, api.daemon)
    assert status(api, "ana") == 200


@pytest.mark.parametrize("name", ["usual", "new"])
def test_a_refused_reload_tightens_a_risk_profile(live, server, start, name):
    live.settings(risk_profiles={"usual": {"level": "supervised"}})
    live.agent("default", risk_profile="usual")
    api = Api(start())
    live.settings(risk_profiles={name: {"level": "readonly"}})
    live.agent("default", risk_profile=name)
    refused_reload(live, api.daemon)
    server.answer(reply(ops=[op("write", "a.md", content="x")]), reply("No"))
    api.say("hi")
    assert not list(live.root.glob(".reyn/agents/default/workspace/*"))


def test_a_bot_whose_token_is_deleted_stops(live, server, start):
    with BotApi() as bot:
        owner = {"channel": "telegram.home", "agents": ["default"], "external_peers": [7]}
        live.write(".env", (others := read(live, ".env")) + f"BOT={TOKEN}\n")
        channels = {"telegram.home": {"token_env": "BOT", "api_base": bot.url}}
        live.settings(channels=CHANNELS | channels, peer_groups=GROUPS | {"phone": owner})
        api = Api(start())
        bot.receive("before")
        eventually(lambda: bot.sent)
        live.write(".env", others)
        refused_reload(live, api.daemon, fault="")
        bot.receive("after")
        assert [status(api, "me") for _ in range(10)] == [200] * 10
        assert (len(bot.sent), len(server.requests)) == (1, 11)
        bot.shutdown()


def test_a_daemon_left_with_no_channel_still_stops_cleanly(live, start):
    api = Api(start())
    live.write("reyn.yaml", "model: openai/test\n")
    refused_reload(live, api.daemon, fault="")

    def is_closed():
        try:
            api.client().models.list()
        except openai.APIError as error:
            return isinstance(error, openai.APIConnectionError)

    eventually(is_closed)
    api.daemon.process.terminate()
    assert api.daemon.process.wait(30) == 0


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("agents/hr/profile.yaml", "name: [hr"),
        ("agents/hr/profile.yaml", "name: hr\nrole: The hr role\nrisk_profile: nosuch"),
        ("agents/new/profile.yaml", "name: other"),
        ("topologies/t.yaml", "kind: [network"),
    ],
)
def test_an_agent_is_disabled_beside_a_faulty_file(live, server, start, path, text):
    api = Api(start())
    live.write(f".reyn/{path}", text)
    assert peers(api, server) == {"helper", "hr"}
    live.write(".reyn/agents/helper/profile.yaml", "name: helper\nenabled: false")
    assert peers(api, server) == {"hr"}


@pytest.mark.parametrize("fault", ["docs: [", "channels: [http.nosuch]"])
def test_an_agent_is_disabled_in_its_own_faulty_profile(live, server, start, fault):
    api = Api(start())
    live.write(".reyn/agents/hr/profile.yaml", f"name: hr\nenabled: false\n{fault}")
    assert peers(api, server) == {"helper"}


@pytest.mark.parametrize("members", ["default, hr", "default, hr, nobody"])
def test_an_edge_is_removed_beside_a_fault(live, server, start, members):
    live.topology("t", "network", ["default", "helper", "hr"])
    api = Api(start())
    live.write(".reyn/agents/hr/profile.yaml", "name: [hr")
    live.write(".reyn/topologies/t.yaml", f"kind: network\nmembers: [{members}]")
    assert peers(api, server) == {"hr"}


def test_a_new_faulty_topology_only_takes_edges_away(live, server, start):
    api = Api(start())
    live.topology("t", "network", ["default", "hr", "nobody"])
    assert peers(api, server) == {"hr"}


def test_a_key_that_leaves_the_env_file_leaves_the_environment(live):
    live.write(".env", "GONE=one\nCHANGED=two\n")
    secrets = Secrets(live.root / ".env")
    secrets.export(["GONE", "CHANGED"])
    live.write(".env", "CHANGED=three\n")
    secrets.reload()
    secrets.update_exports()
    assert (os.environ.get("GONE"), os.environ["CHANGED"]) == (None, "three")


@pytest.mark.parametrize(("kind", "leader"), [("pipeline", None), ("team", "helper")])
def test_a_deleted_agent_goes_and_its_neighbours_gain_no_edge(live, server, start, kind, leader):
    live.topology("t", kind, ["default", "helper", "hr"], leader)
    api = Api(start())
    assert peers(api, server) == {"helper"}
    shutil.rmtree(live.root / ".reyn/agents/helper")
    assert peers(api, server) == set()
