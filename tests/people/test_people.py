"""What a person has, and what they are kept from."""

import json

import pytest

from router import Project, RouterError
from router.errors import BudgetError, InputError
from router.testing import act, call, hand_over, op, recall, remember, reply
from tests.support import invoke, printed

BACKEND = "http.main/shop"
IDS = ["ana", "Ana", "ana ", "../ana", "ana/..", "a\0na", "😀" * 2500, "😀" * 2501, '["","ana"]']


@pytest.fixture
def desk(reyn):
    reyn.agent("billing", role="Invoices")
    reyn.write("policies/refunds.md", "Refunds take five days.")
    reyn.write("internal/margins.md", "Refunds cost us dearly.")
    reyn.write("REYN.md", "The owner's context.")
    tokens = {"shop": "SHOP", "other": "OTHER", "ana": "ANA", "guest": "GUEST"}
    group = {"channel": "http.main", "agents": ["default"]}
    groups = {
        "backends": group | {"external_peers": ["shop", "other"], "end_users": True},
        "people": group | {"external_peers": ["ana"], "access": "own"},
        "guests": group | {"external_peers": ["guest"]},
    }
    channels = {"http.main": {"tokens": tokens}}
    reyn.settings(docs=["internal"], public=["policies"], channels=channels, peer_groups=groups)
    return reyn


def prompt_for(reyn, *steps, **who):
    reyn.script(*steps, "OK")
    reyn.send("hi", **who)
    return reyn.requests[-1].prompt


@pytest.mark.parametrize("layer", ["shared", "agent"])
def test_their_facts_go_to_their_own_layer_which_every_agent_reads_for_them(desk, layer):
    desk.script(remember("Card", "Ends in 4111", layer=layer))
    assert desk.send("note my card", user="ana").ok
    assert desk.memory(user="ana") == {"Card": "Ends in 4111"}
    assert desk.memory() == desk.memory("default") == {}
    assert "4111" in prompt_for(desk, agent="billing", conversation="later", user="ana")
    assert "4111" not in prompt_for(desk) + prompt_for(desk, user="ben")


def test_no_two_ids_or_channels_are_one_person(desk):
    people = [{"user": id} for id in IDS]
    people += [{"user": "ana", "channel": c} for c in (BACKEND, "http.main/other", "http.main")]
    for number, who in enumerate(people):
        desk.script(remember("Mark", f"mark{number}x"))
        desk.send(f"said{number}x", **who)
    for number, who in enumerate(people):
        prompt = prompt_for(desk, **who)
        marks = [n for n in range(len(people)) if f"mark{n}x" in prompt or f"said{n}x" in prompt]
        assert marks == [number]
    assert len(json.loads(printed(desk, "people", "list", "--json"))) == len(people)


@pytest.mark.parametrize(
    ("arguments", "fault"),
    [
        ({"user": ""}, "user id is empty"),
        ({"user": " "}, "user id is empty"),
        ({"user": 7}, "user id must be text"),
        ({"user": "\ud800"}, "not valid Unicode"),
        ({"user": "a" * 20_001}, "at most 20,000"),
        ({"conversation": 7}, "conversation id must be text"),
        ({"user": "ana", "conversation": ""}, "conversation id is empty"),
        ({"text": b"hi"}, "message must be text"),
        ({"channel": BACKEND}, "goes with a user"),
        ({"user": "ana", "channel": "http.main/guest"}, "no peer group admits"),
    ],
)
def test_bad_input_is_named(desk, arguments, fault):
    with pytest.raises(InputError, match=fault):
        desk.send(**{"text": "hi"} | arguments)


@pytest.mark.parametrize(
    "who", [{"user": "ana"}, {"user": "guest", "channel": "http.main"}], ids=["own", "none"]
)
def test_public_documents_and_context_reach_everybody_and_the_others_do_not(desk, who):
    desk.remember("Secret", "The owner's fact")
    (desk.root / "policies/link.md").symlink_to(desk.root / ".reyn/memory/user_secret.md")
    prompt = prompt_for(desk, act(recall("refunds owner fact", "docs")), **who)
    assert ("five days" in prompt, "dearly" in prompt, "The owner's" in prompt) == (1, 0, 0)
    desk.agent("default", public=["REYN.md", "internal/margins.md"])
    desk.write("internal/pay.md", "Refunds are Ivo's job.")
    prompt = prompt_for(desk, act(recall("refunds", "docs")), **who)
    assert ("dearly" in prompt, "owner's context" in prompt, "Ivo" in prompt) == (1, 1, 0)


def test_no_path_leads_a_person_or_the_owners_agent_to_anothers_files(desk):
    desk.settings(risk_profiles={"free": {"level": "full"}})
    shares = {"access": {"billing": "read_write"}, "read_memory_from": ["billing"]}
    desk.agent("default", risk_profile="free", workspace=shares)
    desk.file("a.txt", "SECRET"), desk.file("a.txt", "SECRET", "billing")
    desk.remember("A", "SECRET"), desk.remember("A", "SECRET", agent="billing")
    desk.file("a.txt", "SECRET", user="ben"), desk.file("own.txt", "mine", user="ana")
    (bens,) = desk.root.glob(".reyn/people/*/*/*/workspace/a.txt")
    paths = ["a.txt", ".reyn/memory/user_a.md", "REYN.md", "../person.json", "internal/margins.md"]
    paths += [".reyn/agents/default/workspace/a.txt", ".reyn/agents/billing/workspace/a.txt"]
    paths += [".reyn/agents/billing/memory/user_a.md", str(bens), str(bens.relative_to(desk.root))]
    paths += ["../../../../../memory/user_a.md", ".reyn/memory/../memory/../../REYN.md"]
    desk.script(act(*(op("read", p) for p in paths), op("read", "own.txt")), reply())
    assert [r.content for r in desk.send("hi", user="ana").op_results if r.ok] == ["mine"]
    desk.script(act(*(op("write", path, content="x") for path in paths)), reply())
    desk.send("hi", user="ana")
    assert desk.files() == desk.files("billing") == desk.files(user="ben") == {"a.txt": "SECRET"}
    assert desk.memory() == {"A": "SECRET"}
    desk.script(act(op("read", str(bens))), reply())
    assert desk.send("hi").op_results[0].status == "denied"


def test_a_phase_limits_a_person_as_it_does_the_owner(desk):
    permissions = "permissions: {file.write: [{path: '{workspace}/out'}]}"
    desk.write(
        "phases/classify.md", f"---\nname: classify\nprompt: classify.j2\n{permissions}\n---"
    )
    desk.script(act(*(op("write", p, content="x") for p in ("out/a", "b"))), reply())
    result = desk.send("hi", user="ana")
    assert (desk.files(user="ana"), result.text) == ({"out/a": "x"}, f"OK.\n\n{NOT_OPEN}")
    assert "could not write b" in result.failures[0]


NOT_OPEN = "Error: that is not open to you"


def test_the_prompt_says_who_speaks_and_shows_no_path_of_theirs(desk):
    desk.remember("Pet", "A cat", user='a"\nb')
    theirs = prompt_for(desk, act(op("glob", ".reyn/memory/*")), user='a"\nb')
    assert 'The user is "a\\"\\nb", who is not your owner' in theirs
    assert "no other user" in theirs and "people" not in theirs and "reyn workspace" not in theirs
    assert "The user is your owner" in prompt_for(desk)


def test_labels_can_be_left_out_of_replies_but_stay_in_the_history(desk):
    desk.settings(chat={"agent_labels": False})
    desk.script(hand_over("billing"), billing=["Paid."])
    pieces = []
    assert desk.send("hi", user="ana", on_text=pieces.append).text == "".join(pieces) == "Paid."
    assert desk.history(user="ana")[-1]["text"] == "[billing] Paid."


def test_an_approval_is_theirs_and_their_turn_goes_on_in_their_scope(desk):
    desk.agent("default", tools=["refund"])
    desk.tool("refund", "paid")
    desk.script(call("refund"), remember("Refund", "Got a refund"))
    (approval,) = desk.send("refund me", user="ana").pending
    assert desk.decide(approval, True).ok
    assert (approval.user, list(desk.memory(user="ana")), desk.memory()) == ("ana", ["Refund"], {})


def test_an_end_user_has_only_the_agents_and_tools_of_their_backends_group(desk):
    desk.agent("default", tools=["refund"])
    desk.tool("refund", "paid")
    assert "Invoices" in prompt_for(desk, user="ana") and "refund" in desk.requests[-1].prompt
    prompt = prompt_for(desk, user="ana", channel=BACKEND)
    assert "Invoices" not in prompt and "refund" not in prompt


def test_each_person_has_their_own_spend_and_cap(live):
    live.settings(cost={"per_user": {"daily_tokens": {"hard_limit": 200}}})
    for user in ("ana", "ana", "ben", None, None, None):
        live.send("hi", user=user)
    with pytest.raises(BudgetError, match=r"per_user\.daily_tokens"):
        live.send("hi", user="ana")
    printed(live, "people", "erase", "ben", "--yes")
    rows = json.loads(printed(live, "cost", "--by", "user", "--json"))
    calls = {row["user"]: row["calls"] for row in rows}
    assert calls == {"ana": 2, "(erased)": 1, "(owner and guests)": 3}


def test_commands_work_on_the_person_that_is_meant(desk):
    who = {"user": "ana", "channel": BACKEND}
    desk.file("a.txt", "first", **who)
    written = [op("write", "a.txt", content="second")]
    desk.script(remember("Pet", "Has a cat"), reply(ops=written))
    desk.send("my cat", conversation="Ticket #7", **who), desk.send("rewrite", **who)
    assert "Has a cat" in printed(desk, "memory", "list", "--user", "ana")
    assert "Has a cat" in printed(desk, "prompts", "show", "--user", "ana", "--model", "openai/m")
    assert "Ticket #7" in printed(desk, "conversations", "search", "CAT my", "--user", "ana")
    assert "user: my cat" in printed(desk, "conversations", "show", "Ticket #7", "--user", "ana")
    assert "my cat" in printed(desk, "events", "--user", "ana")
    assert printed(desk, "conversations", "list") == ""
    printed(desk, "workspace", "restore", "a.txt", "--user", "ana")
    exported = json.loads(printed(desk, "people", "export", "ana"))
    assert exported["files"] == [{"path": "a.txt", "text": "first"}]
    assert sorted(c["id"] for c in exported["conversations"]) == ["Ticket #7", "main"]
    with pytest.raises(InputError, match="nothing is stored about anna"):
        printed(desk, "memory", "list", "--user", "anna")


def test_erasing_an_id_that_two_people_have_needs_the_channel(desk):
    desk.remember("A", "local", user="ana"), desk.remember("A", "far", user="ana", channel=BACKEND)
    with pytest.raises(InputError, match=r"2 people .* http\.main/shop, local"):
        printed(desk, "people", "erase", "ana", "--yes")
    printed(desk, "people", "erase", "ana", "--yes", "--channel", "local")
    assert json.loads(printed(desk, "people", "list", "--json")) == [
        {"id": "ana", "channel": BACKEND}
    ]


def test_chat_as_a_person_goes_on_with_their_latest_conversation_and_takes_a_file(live, server):
    live.write("note.txt", "from the file".encode("utf-16"))
    printed(live, "chat", "-m", "first", "--user", "ana")
    printed(live, "chat", "-m", "second", "--user", "ana", "--conversation", "Día 2")
    printed(live, "chat", "-m", "the owner's")
    file = live.root / "note.txt"
    printed(live, "chat", "-m", "third", "--user", "ana", "--continue", "--file", file)
    said = [m["content"] for m in server.requests[-1]["messages"] if m["role"] == "user"]
    assert said == ["second", "note.txt:\nfrom the file\n\nthird"]


def test_a_recorded_chat_replays_as_its_person(live, server, tmp_path):
    server.answer(remember("Pet", "Has a cat"))
    printed(live, "chat", "-m", "cat", "--user", "ana", "--record", tmp_path / "c.yaml")
    printed(live, "cassette", "verify", tmp_path / "c.yaml")
    assert "Has a cat" in (tmp_path / "c.yaml").read_text() and len(server.requests) == 1


def test_an_evaluation_meets_what_the_customer_would(desk, server):
    desk.settings(model="openai/m", api_base=server.url)
    desk.remember("Pet", "Has a cat", user="ana", channel=BACKEND), desk.remember("A", "OWNER")
    desk.write("cases.csv", "message,route\nmy bill,billing\n")
    server.answer(hand_over("billing"))
    scores = [
        json.loads(printed(desk, "eval", desk.root / "cases.csv", "--json", *who))["accuracy"]
        for who in ([], ["--user", "ana"])
    ]
    assert scores == [1, 0]
    assert "Has a cat" in str(server.requests[-1]) and "OWNER" not in str(server.requests[-1])


def test_doctor_warns_when_several_share_write_access(desk):
    group = {"channel": "http.main", "agents": ["default"], "external_peers": ["ana", "guest"]}
    desk.settings(peer_groups={"all": group | {"access": "write"}})
    assert "2 senders on http.main share `write`" in invoke("--project", desk.root, "doctor")[0]


def test_only_an_http_sender_can_name_users(reyn):
    group = {"channel": "telegram.a", "agents": ["default"], "end_users": True}
    reyn.settings(channels={"telegram.a": {"token_env": "T"}}, peer_groups={"all": group})
    with pytest.raises(RouterError, match="only an HTTP sender"):
        Project.open(reyn.root)
