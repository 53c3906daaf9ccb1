"""Approvals by Telegram's buttons, and replies that are pushed to a chat."""

import signal
import time

import pytest

from router.testing import reply
from tests.daemon.bot_api import TOKEN, BotApi
from tests.daemon.conftest import eventually
from tests.daemon.shop import decide, open_shop, refund, refunds, release, until_blocked, waiting
from tests.daemon.test_approvals import OWNER, answer, send
from tests.daemon.test_http import CHANNELS, Api
from tests.support import send_anew

ON_THE_BOT = {"channel": "telegram.home", "agents": ["default"]}
STAFF = ON_THE_BOT | {"external_peers": [7], "access": "write", "approves": True}
GUESTS = ON_THE_BOT | {"external_peers": ["*"], "tools": ["refund"]}


@pytest.fixture
def bot(live, server, monkeypatch):
    monkeypatch.setenv("BOT", TOKEN)
    open_shop(live, server)
    with BotApi() as api:
        live.settings(
            channels=CHANNELS | {"telegram.home": {"token_env": "BOT", "api_base": api.url}},
            peer_groups={"staff": STAFF, "guests": GUESTS, "owner": OWNER},
        )
        yield api
        api.shutdown()


def pressed(bot, data, sender=7):
    query = bot.press(data, sender)
    return eventually(lambda: bot.acknowledged.get(query))


def stop(daemon):
    daemon.process.terminate()
    assert daemon.process.wait(30) == 0


def test_only_an_approvers_first_press_runs_the_tool_and_the_topic_gets_the_reply(live, bot, start):
    bot.receive(refund("slow"), sender=9, chat=-100, topic=5)
    daemon = start()
    (buttons,) = eventually(bot.buttons)
    assert all(word in bot.texts()[0] for word in ("default", "9 on", "refund", 'order: "slow"'))
    assert {pressed(bot, buttons["Approve"], guest) for guest in (9, 10)} == {
        pressed(bot, "nonsense"),
        "You may not answer this.",
    }
    assert not (live.root / "blocked").exists()
    assert pressed(bot, buttons["Approve"]) == "Approved."
    assert "already been answered" in pressed(bot, buttons["Deny"])
    release(live)
    eventually(lambda: bot.edited and "Done." in bot.texts(-100))
    assert "already been answered" in pressed(bot, buttons["Approve"])
    stop(daemon)
    assert (refunds(live), bot.texts(-100)[1:], bot.buttons(-100)) == (["slow"], ["Done."], [])
    assert {f["message_thread_id"] for f in bot.sent if f["chat_id"] == "-100"} == {"5"}
    assert bot.texts()[1].startswith("Approved: refund")


def test_an_approval_of_another_process_is_shown_whole_and_once_across_restarts(live, bot, start):
    note = "x" * 5000 + "\nTool: harmless\u202e"
    send_anew(live.root, refund(note=note))
    daemon = start()
    (buttons,) = eventually(bot.buttons)
    stop(daemon)
    assert ["reply_markup" in fields for fields in bot.sent] == [False, True]
    assert "x" * 5000 + r"\nTool: harmless\u202e" in "".join(bot.texts())
    assert not any("parse_mode" in fields for fields in bot.sent)
    start()
    send_anew(live.root, refund("8"))
    eventually(lambda: 'order: "8"' in bot.texts()[-1])
    assert (len(bot.buttons()), pressed(bot, buttons["Deny"])) == (2, "Denied.")
    eventually(lambda: len(waiting(live)) == 1)
    assert refunds(live) == []


def test_answers_given_while_the_daemon_is_down_are_pushed_once_and_masked(live, bot, start):
    for sender, order in [(9, "7"), (10, "broken"), (11, "8")]:
        bot.receive(refund(order), sender=sender)
    daemon = start()
    eventually(lambda: len(bot.buttons()) == 3)
    stop(daemon)
    ids = {
        text.split("Asked by: ")[1].split()[0]: text.rpartition("Id: ")[2] for text in bot.texts()
    }
    decide(live, ids["9"], False, "no receipt")
    decide(live, ids["10"])
    decide(live, ids["11"])
    live.settings(peer_groups={"staff": STAFF, "guests": GUESTS | {"ignore": [11]}})
    for _ in range(2):
        (daemon := start()).wait_for("polling as")
        stop(daemon)
    (denied,), (broken,) = bot.texts(9)[1:], bot.texts(10)[1:]
    assert "declined it: no receipt" in denied
    assert ("something went wrong" in broken, "vault" in broken) == (True, False)
    assert bot.texts(11)[1:] == []


def test_a_reply_made_under_a_wider_access_is_not_pushed(live, server, bot, start):
    live.settings(peer_groups={"staff": STAFF | {"tools": ["refund"]}})
    bot.receive(refund())
    daemon = start()
    eventually(bot.buttons)
    stop(daemon)
    server.answer(reply("locker 4711"))
    decide(live, *waiting(live))
    live.settings(peer_groups={"staff": STAFF | {"access": "none"}})
    start()
    eventually(lambda: "access has changed" in bot.texts()[-1])
    assert "4711" not in "".join(bot.texts())


def test_an_answer_over_http_is_pushed_even_as_the_daemon_stops(live, bot, start):
    bot.receive(refund(), sender=8)
    bot.receive(refund("slow"), sender=9)
    api = Api(start())
    eventually(lambda: len(bot.buttons()) == 2)
    ids = {"slow" in text: text.rpartition("Id: ")[2] for text in bot.texts()}
    answer(api, ids[False])
    eventually(lambda: "Done." in bot.texts(8))
    connection = send(api, "POST", f"/v1/approvals/{ids[True]}", {"approved": True})
    until_blocked(live)
    connection.close()
    api.daemon.process.terminate()
    api.daemon.wait_for("stopping")
    release(live)
    assert (api.daemon.process.wait(30), bot.texts(9)[1:]) == (0, ["Done."])


def test_a_star_lets_nobody_approve_and_a_reload_adds_an_approver(live, bot, start):
    anyone = GUESTS | {"approves": True}
    live.settings(peer_groups={"staff": STAFF | {"approves": False}, "guests": anyone})
    bot.receive(refund(), sender=9)
    (daemon := start()).wait_for("lets nobody approve")
    (id,) = eventually(lambda: waiting(live))
    assert {pressed(bot, f"approve {id}", s) for s in (7, 9)} == {"You may not answer this."}
    live.settings(peer_groups={"staff": STAFF, "guests": anyone})
    daemon.process.send_signal(signal.SIGHUP)
    eventually(bot.buttons)
    assert (refunds(live), bot.buttons(9)) == ([], [])


def test_an_approver_is_asked_of_their_own_agents_once_they_can_be_reached(live, bot, start):
    live.agent("hr", role="The hr role")
    hr = STAFF | {"agents": ["hr"], "external_peers": [8]}
    live.settings(peer_groups={"hr": hr, "staff": STAFF})
    (approval,) = send_anew(live.root, refund()).pending
    bot.not_started = {7}
    start().wait_for("until they write to the bot")
    assert pressed(bot, f"approve {approval.id}", 8) == "You may not answer this."
    bot.receive("/start")
    eventually(bot.buttons)
    time.sleep(0.1)
    assert (bot.texts(8), refunds(live)) == ([], [])


def test_files_that_cannot_be_read_do_not_stop_the_bot(live, bot, start):
    live.write(".reyn/approvals/a.json/folder", "")
    live.write(".reyn/daemon/outbox/telegram.home/1.json", "{")
    (daemon := start()).wait_for("approvals cannot be shown")
    bot.receive("hi")
    eventually(lambda: bot.texts() == ["Done."])
    assert "restarts" not in "".join(daemon.log)
