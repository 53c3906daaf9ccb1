"""Erasing, forgetting and pruning."""

import asyncio
import json
import random
import re
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest

from router import Agent, Context, Project, RouterError
from router.testing import (
    ScriptedModel,
    act,
    call,
    consult,
    delay,
    error,
    hand_over,
    op,
    raw,
    recall,
    remember,
    reply,
)
from tests.support import copy_to, json_lines, printed

PEOPLE = {"ana": "markana", "Ana": "markupper", "../ben": "markben", None: "markowner"}


def holding(reyn, text):
    files = (path for path in reyn.root.rglob("*") if path.is_file())
    return [str(f.relative_to(reyn.root)) for f in files if text.encode() in f.read_bytes()]


def marks_in(text):
    return set(re.findall(r"mark(?:ana|upper|ben|owner)", text))


@pytest.mark.parametrize("seed", range(3))
def test_a_marker_reaches_only_its_owner_and_after_erasure_no_file(reyn, seed):
    chance, now = random.Random(seed), {}

    def look_up(context: Context):
        return f"order of {PEOPLE[context.user]}"

    def fail(context: Context):
        raise ValueError(f"broken for {PEOPLE[context.user]}")

    def model(request):
        mark = now["mark"]
        assert marks_in(request.prompt) <= {mark}
        if request.phase == "compact":
            return raw(f"Summary of {mark}")
        other, name = {"default": "billing"}.get(request.agent), chance.choice("ab")
        steps = [
            remember(
                name, f"secret {mark} {chance.random()}", layer=chance.choice(["shared", "agent"])
            ),
            reply(mark, ops=[op("write", f"{name}.txt", content=f"{mark} {chance.random()}")]),
            act(op("read", f"{name}.txt"), op("glob", "**/*"), op("glob", ".reyn/**/*")),
            act(recall("secret"), recall(mark, "docs")),
            reply(ops=[op("delete", f".reyn/memory/user_{name}.md")]),
            *(call(tool) for tool in ("look_up", "fail", "refund")),
            *([hand_over(other), consult(other, request=mark)] * 2 if other else []),
            error(f"refused {mark}"),
        ]
        return chance.choice(steps) if request.phase == "classify" else reply(f"Done, {mark}")

    for name in ("default", "billing"):
        reyn.agent(name, role=name, tools=["look_up", "fail", "refund"])
    reyn.tool("look_up", look_up, read_only=True), reyn.tool("fail", fail, read_only=True)
    reyn.tool("refund", look_up)
    reyn.write("policies/a.md", "A policy")
    reyn.settings(public=["policies"], chat={"history_tokens": 300})
    reyn.script(model)
    for number in range(120):
        user = chance.choice(list(PEOPLE))
        now["mark"] = mark = PEOPLE[user]
        try:
            result = reyn.send(f"{mark} {number}", None, chance.choice(["main", "b"]), user=user)
            if result.pending and chance.random() < 0.5:
                result = reyn.decide(result.pending[0], chance.random() < 0.5)
            assert marks_in(result.text + str(result.failures)) <= {mark}
        except RouterError as failure:
            assert marks_in(str(failure)) <= {mark}
    assert reyn.events("history_compacted") and reyn.events("approval_answered")
    printed(reyn, "cases")
    for user in filter(None, PEOPLE):
        others = {m: holding(reyn, m) for m in PEOPLE.values() if m != PEOPLE[user]}
        assert len(holding(reyn, PEOPLE[user])) > 3
        printed(reyn, "people", "erase", user, "--yes")
        assert holding(reyn, PEOPLE[user]) == []
        assert {mark: holding(reyn, mark) for mark in others} == others
    assert printed(reyn, "people", "list") == "" and json_lines(reyn, ".reyn/events/**/*.jsonl")


async def test_erasing_waits_for_a_running_turn(reyn):
    model = ScriptedModel(delay(0.1, remember("A", "markana")), "Hello")
    async with Project.open(reyn.root, model=model) as project:
        turn = asyncio.create_task(project.session(user="ana").send("markana"))
        while not model.requests:
            await asyncio.sleep(0.001)
        await project.erase("ana")
        assert ((await turn).ok, holding(reyn, "markana")) == (True, [])
        await project.session(user="ana").send("hi")
        assert "markana" not in model.requests[-1].prompt


@pytest.mark.parametrize("user", [None, "ana"])
def test_a_conversation_is_erased_with_its_delegates_side_and_its_cases(reyn, user):
    reyn.agent("billing", role="Invoices")
    reyn.script(hand_over("billing"), error("no quokka"), "Kept.", billing=["A quokka!"])
    reyn.send("my quokka", conversation="Pets/1", user=user)
    with pytest.raises(RouterError):
        reyn.send("quokka again", conversation="Pets/1", user=user)
    reyn.send("a wombat", user=user)
    printed(reyn, "cases")
    examples = {"examples": {"billing": ["my quokka", "my bill"]}}
    reyn.write(".reyn/agents/default/routing/examples.private.json", json.dumps(examples))
    reyn.write(".reyn/agents/default/routing/gate.private.json", '{"quokka": 1}')
    reyn.write(".reyn/cache/eval.jsonl", "quokka")
    typed = "\n# 2027-01-01 10:00:00\n+my quokka\n\n# 2027-01-01 10:00:01\n+a wombat\n"
    reyn.write(".reyn/input_history", "" if user else typed)
    kept, who = holding(reyn, "wombat"), ["--user", user] if user else []
    assert "reyn tune --gate" in printed(reyn, "conversations", "rm", "Pets/1", "--yes", *who)
    assert (holding(reyn, "quokka"), holding(reyn, "wombat")) == ([], kept)
    assert holding(reyn, "my bill")


@pytest.mark.parametrize("user", [None, "ana"])
def test_a_purged_fact_is_in_no_file_and_the_rest_of_the_conversation_stays(reyn, user):
    reyn.agent("billing", role="Invoices")
    who = {"user": user} if user else {}
    reyn.remember("Pet", "Has a wombat", **who)
    saves = remember("Home", "Lives in Zürich"), remember("Home", "Lives in Quokkaville, flat 41b")
    told = raw(json.dumps(reply("In\nZürich, then QUOKKAVILLE\n41b.")))
    reyn.script(*saves, hand_over("billing"), "A wombat.", "Hi", "Hi", billing=[told])
    for text in ("I'm in Zürich", "moved to the town of q", "where do I live?", "my pet?"):
        reyn.send(text, user=user)
    reyn.send("Is Quokkaville nice?", user="ben")
    printed(reyn, "memory", "delete", "Home", "--purge", "--yes", *(["--user", user] * bool(user)))
    for trace in ("Zürich", "Z\\\\u00fcrich", "QUOKKAVILLE", "flat 41b", "n41b", "town of q"):
        assert holding(reyn, trace) == []
    assert len(holding(reyn, "Is Quokkaville nice?")) == 2
    reyn.send("hi", user=user)
    assert "my pet?" in reyn.requests[-1].prompt and reyn.memory(**who) == {"Pet": "Has a wombat"}


def test_a_purge_tells_of_a_file_that_still_has_the_words(reyn):
    reyn.remember("Home", "Lives in Quokkaville")
    reyn.file("letter.txt", "From Quokkaville")
    assert "workspace/letter.txt" in printed(reyn, "memory", "delete", "Home", "--purge", "--yes")


@pytest.mark.parametrize(("user", "remains"), [(None, "--purge"), ("ana", "stays in the records")])
def test_what_is_forgotten_leaves_later_prompts_and_the_user_is_told_what_remains(
    reyn, user, remains
):
    reyn.agent("billing", role="Invoices")
    forget = reply("Forgotten.", ops=[op("delete", ".reyn/memory/user_card.md")])
    asked = consult("billing", request="Card 4111?"), "It is 4111."
    reyn.script(remember("Card", "The card ends in 4111"), *asked, forget, billing=["Yes, 4111."])
    reyn.send("it is four-one-one-one", user=user), reyn.send("which card?", user=user)
    assert remains in reyn.send("forget that", user=user).text
    reyn.script(consult("billing"), "No.", billing=["No."])
    reyn.send("which card?", user=user)
    later = "".join(request.prompt for request in reyn.requests[-3:])
    assert ("4111" in later, "four-one" in later, "forget that" in later) == (False, False, True)


def test_pruning_deletes_only_what_is_older_than_the_settings_keep(reyn):
    reyn.script(lambda request: "Hello")
    for user in (None, "ana"):
        reyn.send("new", user=user), reyn.send("old", conversation="old", user=user)
    then = datetime.now(UTC) - timedelta(days=31)
    for file in reyn.root.rglob("old.jsonl"):
        file.write_text(re.sub(r'"ts":"[^"]+"', f'"ts":"{then.isoformat()}"', file.read_text()))
    reyn.write(old_events := f".reyn/events/agents/default/chat/{then:%Y-%m/%Y-%m-%d}.jsonl", "")
    assert "Everything is kept" in printed(reyn, "prune")
    reyn.settings(retention={"events_days": 30, "conversations_days": 30})
    for options in (["--dry-run"], []):
        counts = json.loads(printed(reyn, "prune", "--json", *options))
        assert counts == {"event_files": 1, "conversations": 2}
    assert not (list(reyn.root.rglob("old.jsonl")) or (reyn.root / old_events).exists())
    assert reyn.history() and reyn.history(user="ana") and reyn.events()


def test_erasing_takes_no_case_or_approval_that_only_shares_a_word(reyn):
    reyn.agent("default", tools=["refund"])
    reyn.tool("refund", "paid")
    reyn.remember("Phone", "Their phone number is 5550", user="ana")
    reyn.script("Fine.", "Fine.", "Fine.", call("refund"))
    for text, user in (("no", "ana"), ("my number", "ben"), ("a number", None), ("pay", "ana")):
        reyn.send(text, user=user)
    printed(reyn, "cases")
    printed(reyn, "memory", "delete", "Phone", "--purge", "--yes", "--user", "ana")
    assert reyn.approvals()
    printed(reyn, "people", "erase", "ana", "--yes")
    (cases,) = (reyn.root / ".reyn/cases").iterdir()
    left = [line.partition(",")[0] for line in cases.read_text().splitlines()[1:]]
    assert left == ["my number", "a number"]


def test_a_purge_reaches_a_calls_arguments_and_a_fact_that_is_all_subject(reyn):
    reyn.agent("default", tools=["send"])
    reyn.tool("send", "sent")
    saving = remember("Diabetes", "The user has diabetes")
    reyn.script(saving, call("send", to="the diabetes nurse"), "Sent.")
    reyn.send("I have it", conversation="Ticket 42")
    reyn.decide(reyn.send("tell her", conversation="Ticket 42").pending[0], True)
    printed(reyn, "memory", "delete", "Diabetes", "--purge", "--yes")
    assert holding(reyn, "iabetes") == []
    assert "Ticket 42" in printed(reyn, "conversations", "list")


def test_the_versions_of_their_files_go_though_people_lie_on_another_volume(reyn, tmp_path):
    root = copy_to(reyn, tmp_path / "project")
    (tmp_path / "volume").mkdir()
    (root / ".reyn/people").symlink_to(tmp_path / "volume")
    model = ScriptedModel(reply(ops=[op("write", "a", content=text) for text in ("quokka", "b")]))
    project = Project.open(root, model=model)
    assert asyncio.run(project.session(user="ana").send("hi")).ok
    asyncio.run(project.erase("ana"))
    assert holding(SimpleNamespace(root=tmp_path), "quokka") == []


def test_erasing_from_within_their_own_turn_fails_and_does_not_hang(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr("router.access.people.MAX_WAIT_SECONDS", 0.05)

    async def leave(context: Context):
        await project.erase(context.user)

    agents = [Agent("default", tools=[leave], auto_approve=[leave])]
    project = Project.create(tmp_path, agents, model=ScriptedModel(call("leave"), "Hm."))
    assert not asyncio.run(project.session(user="ana").send("bye")).ok
    assert "nothing was erased" in caplog.text
