"""What a turn may reach when its sender is not the owner."""

import json

import pytest

from router import Project
from router.access.sender import Membership, Sender, sender_on
from router.testing import ScriptedModel, act, hand_over, op, reply
from tests.support import copy_to


def guest(access, agents=("default",), name="ana", channel="http.main"):
    return Sender(channel, name, (Membership(frozenset(agents), access),))


async def turn(root, sender, *steps, text="hi"):
    """The result of one turn, and its first request."""
    with ScriptedModel(*steps or ["OK"]) as model:
        async with Project.open(root, model=model) as project:
            return await project.session(sender=sender).send(text), model.requests[0]


@pytest.mark.parametrize(
    ("later", "is_shown"),
    [
        (guest("read"), True),
        (guest("none"), False),
        (guest("read", name="bob"), False),
        (guest("read", channel="http.other"), False),
    ],
    ids=["the same", "less access", "another id", "another channel"],
)
async def test_a_guests_history_is_for_that_sender_with_that_access(reyn, later, is_shown):
    await turn(reyn.root, guest("read"), text="the zebra is mine")
    _, request = await turn(reyn.root, later)
    assert ("zebra" in request.prompt) == is_shown


@pytest.mark.parametrize(
    ("access", "is_shown"), [("none", False), ("read", False), ("write", True)]
)
async def test_examples_from_real_turns_need_write_access(reyn, access, is_shown):
    for name, example in (("examples", "feed the cat"), ("examples.private", "feed the zebra")):
        examples = json.dumps({"examples": {"chef": [example]}})
        reyn.write(f".reyn/agents/default/routing/{name}.json", examples)
    reyn.agent("chef")
    _, request = await turn(reyn.root, guest(access, ["default", "chef"]), text="feed them")
    assert ("feed the cat" in request.prompt, "zebra" in request.prompt) == (True, is_shown)


async def test_an_agent_outside_the_senders_group_is_neither_offered_nor_asked(reyn):
    reyn.agent("hr", role="The hr role")
    result, request = await turn(reyn.root, guest("write"), hand_over("hr"))
    assert "The hr role" not in request.prompt
    assert [delegation.status for delegation in result.delegations] == ["refused"]


@pytest.mark.parametrize(("access", "status"), [("read", "denied"), ("write", "ok")])
async def test_leaving_the_jail_needs_a_sender_who_may_write(reyn, tmp_path, access, status):
    (outside := tmp_path / "outside.txt").write_text("x")
    reyn.agent("default", workspace={"unrestricted_filesystem": True})
    root = copy_to(reyn, tmp_path / "project")
    result, _ = await turn(root, guest(access), act(op("read", str(outside))), reply())
    assert [r.status for r in result.op_results] == [status]


@pytest.mark.parametrize(
    ("channel", "name", "ignore", "is_admitted"),
    [
        ("http.main", "ana", ["bob"], True),
        ("http.main", "bob", ["bob"], False),
        ("http.main", "ana", ["*"], False),
        ("http.other", "ana", [], False),
    ],
)
def test_a_group_admits_on_its_own_channel_all_but_those_it_ignores(
    reyn, channel, name, ignore, is_admitted
):
    tokens = {"tokens": {"ana": "ANA", "bob": "BOB"}}
    group = {"channel": "http.main", "agents": ["default"], "external_peers": ["*"]}
    reyn.settings(
        channels={"http.main": tokens, "http.other": tokens | {"port": 8001}},
        peer_groups={"all": group | {"ignore": ignore}},
    )
    settings = Project.open(reyn.root, model=ScriptedModel()).settings
    assert sender_on(settings, channel, name).may_use("default") == is_admitted
