import json
import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st

from router.daemon.channels.telegram.sending import split
from router.testing import hand_over, op, reply
from tests.daemon.bot_api import TOKEN, BotApi
from tests.daemon.conftest import eventually
from tests.support import stored_text


@pytest.fixture
def bot(live, monkeypatch):
    monkeypatch.setenv("BOT", TOKEN)
    with BotApi() as api:
        owner = {"channel": "telegram.home", "agents": ["default", "chef"], "external_peers": [7]}
        live.agent("chef", role="The chef role")
        live.settings(
            channels={"telegram.home": {"token_env": "BOT", "api_base": api.url}},
            peer_groups={"owner": owner | {"access": "write"}},
        )
        yield api
        api.shutdown()


def test_senders_match_by_id_and_a_group_chat_gets_no_access(live, server, bot, start):
    live.remember("A", "locker 4711")
    bot.receive("from an impostor", sender=8)
    bot.receive("in private")
    bot.receive("in a group", chat=-100)
    daemon = start()
    eventually(lambda: len(bot.sent) == 2 and not bot.unconfirmed)
    prompts = {r["messages"][-1]["content"].split("\n")[-1]: json.dumps(r) for r in server.requests}
    assert {text: "4711" in prompt for text, prompt in prompts.items()} == {
        "in private": 1,
        "in a group": 0,
    }
    assert bot.texts() == bot.texts(-100) == ["hello"]
    daemon.process.terminate()
    assert daemon.process.wait(30) == 0
    assert "impostor" not in stored_text(live)


def test_a_long_reply_arrives_in_ordered_parts_despite_faults(server, bot, start):
    text = ("日本語の文😀😀*[" * 700)[:5000]
    server.answer(reply(text))
    bot.faults = [(429, "Too Many Requests"), (502, "Bad Gateway")]
    bot.receive("tell me")
    start()
    eventually(lambda: "".join(bot.texts()) == text)
    assert (len(bot.sent), "parse_mode" in bot.sent[0]) == (2, False)


def test_a_reply_follows_a_group_that_became_a_supergroup(bot, start):
    bot.migrated = {-100: -1001}
    bot.receive("hi", chat=-100)
    start()
    eventually(lambda: bot.texts(-1001) == ["hello"])


@given(
    st.lists(st.sampled_from(["a" * 999, "😀" * 777, "\n", " ", "。"]), max_size=30).map("".join)
)
def test_parts_fit_and_join_to_the_original(text):
    parts = list(split(text))
    assert "".join(parts) == text
    assert all(0 < len(part.encode("utf-16-le")) <= 2 * 4096 for part in parts)


def test_killed_in_a_delegation_the_chat_gets_a_notice_and_nothing_runs_twice(
    live, server, bot, start
):
    killed = threading.Event()
    first = hand_over("chef") | {"ops": [op("write", "a.txt", content="x")]}
    server.answer(first, lambda handler: killed.wait(30), reply("second answer"))
    bot.receive("first")
    bot.receive("second")
    daemon = start()
    eventually(lambda: len(server.requests) == 2 and not bot.unconfirmed)
    daemon.process.kill()
    daemon.process.wait()
    killed.set()
    start()
    eventually(lambda: len(bot.sent) == 2 and not list(live.root.glob(".reyn/daemon/*/*.json")))
    assert ("restarted" in bot.texts()[0], bot.texts()[1]) == (True, "second answer")
    assert len(live.events("tool_executed")) == 1


def test_a_refused_token_is_not_logged(bot, start, monkeypatch):
    monkeypatch.setenv("BOT", "4242:wrong-0123456789")
    assert "wrong-0123" not in start().wait_for("telegram.home failed")


def test_a_backlog_is_answered_in_order_and_a_guests_flood_gets_one_notice(
    live, server, bot, start
):
    groups = {"channel": "telegram.home", "agents": ["default"]}
    owner, guests = {"external_peers": [7], "access": "write"}, {"external_peers": ["*"]}
    live.settings(
        peer_groups={"owner": groups | owner, "guests": groups | guests},
        daemon={"guest_messages_per_minute": 2},
    )
    server.answer(lambda h: h.complete(json.dumps(reply(h.body["messages"][-1]["content"]))))
    for number in range(30):
        bot.receive(str(number))
        bot.receive(str(number), sender=9)
    start()
    eventually(lambda: len(bot.texts()) == 30 and not list(live.root.glob(".reyn/daemon/*/*.json")))
    assert bot.texts() == [str(number) for number in range(30)]
    assert [text[:5] for text in bot.texts(9)] == ["0", "1", "Error"]
