"""A request that is sent again repeats no effect."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor

import openai
import pytest

from router.testing import act, op, reply
from tests.daemon.conftest import eventually
from tests.daemon.test_http import Api, group, organisation  # noqa: F401
from tests.support import http_error

APPEND = op("append", "log.md", content="x")


def edits(live):
    return live.files().get("log.md", "")


def held_after_an_edit(server):
    release = threading.Event()

    def answer(handler):
        release.wait(30)
        handler.complete(json.dumps(reply("Added.")))

    server.answer(act(APPEND), answer)
    return release


def post(api, key, text="add", sender="me"):
    create, messages = (
        api.client(sender).chat.completions.create,
        [{"role": "user", "content": text}],
    )
    answer = create(model="default", messages=messages, extra_headers={"Idempotency-Key": key})
    return answer.choices[0].message.content


def said(answer):
    if isinstance(answer, str):
        return answer
    return "".join(chunk.choices[0].delta.content or "" for chunk in answer)


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("ended", [False, True])
def test_a_client_that_timed_out_gets_the_same_turns_answer(live, server, start, stream, ended):
    api, release = Api(start()), held_after_an_edit(server)
    with pytest.raises(openai.APITimeoutError):
        api.say("add", conversation="c", stream=stream, timeout=0.3)
    eventually(lambda: len(server.requests) == 2)
    threading.Timer(0 if ended else 0.3, release.set).start()
    if ended:
        eventually(lambda: live.events("turn_completed"))
    answer = said(api.say("add", conversation="c", stream=stream))
    assert (answer, edits(live), len(server.requests)) == ("Added.", "x", 2)
    (history,) = live.root.glob(".reyn/agents/default/conversations/*")
    assert len(history.read_text().splitlines()) == 2


def test_a_turn_goes_on_after_the_daemon_is_killed(live, server, start):
    api, release = Api(start()), held_after_an_edit(server)
    with ThreadPoolExecutor() as pool:
        lost = pool.submit(api.say, "add")
        eventually(lambda: len(server.requests) == 2)
        api.daemon.process.kill()
        assert isinstance(lost.exception(), openai.APIConnectionError)
    release.set()
    assert (Api(start()).say("add"), edits(live), len(server.requests)) == ("Added.", "x", 3)


def test_an_effect_with_no_result_may_have_happened_and_is_not_run_again(live, server, start):
    server.answer(reply("Added.", ops=[APPEND, op("write", "b.md", content="b")]))
    api = Api(start())
    assert post(api, "k") == "Added."
    (record,) = (live.root / ".reyn/turns").iterdir()
    lines = record.read_text().splitlines(True)
    began = next(n for n, line in enumerate(lines) if "perhaps" in line)
    record.write_text("".join(lines[: began + 1]) + lines[began + 1][:9])
    (live.root / ".reyn/agents/default/workspace/b.md").unlink()
    text = post(api, "k")
    assert ("may have happened" in text, "Added." in text) == (True, False)
    assert live.files() == {"log.md": "x"}


def test_the_same_message_after_its_answer_is_a_new_one(live, server, start):
    server.answer(reply("Added.", ops=[APPEND]))
    api = Api(start())
    assert ([api.say("add") for _ in range(3)], edits(live)) == (["Added."] * 3, "xxx")
    eventually(lambda: not list((live.root / ".reyn/turns").iterdir()))


def test_a_key_names_one_request_of_one_sender(live, server, start):
    server.answer(reply("Added.", ops=[APPEND]), reply("Hers."), reply("Another."))
    api = Api(start())
    assert [post(api, "k") for _ in range(2)] == ["Added."] * 2
    assert [post(api, "k", sender="ana") for _ in range(2)] == ["Hers."] * 2
    with pytest.raises(openai.UnprocessableEntityError):
        post(api, "k", "something else")
    assert (post(api, "other"), edits(live)) == ("Another.", "x")


@pytest.mark.parametrize("stream", [False, True])
def test_a_failure_after_an_effect_is_a_200_that_says_what_was_done(live, server, start, stream):
    server.answer(act(APPEND), http_error(403))
    text = said(Api(start()).say("add", stream=stream))
    assert text.startswith("Error: default could not finish")
    assert text.endswith("By then it appended to log.md. It did nothing else")


def test_so_is_a_shutdown_after_an_effect(live, server, start):
    live.settings(daemon={"drain_seconds": 0.1})
    api, release = Api(start()), held_after_an_edit(server)
    with ThreadPoolExecutor() as pool:
        slow = pool.submit(api.say, "add")
        eventually(lambda: len(server.requests) == 2)
        api.daemon.process.terminate()
        assert "stopped partway through this message. By then it appended" in slow.result()
    release.set()


def test_a_retry_tells_nothing_to_a_sender_who_has_lost_access(live, server, start):
    server.answer(reply("The code is 4471.", ops=[APPEND]))
    first = Api(start())
    post(first, "k")
    first.daemon.process.kill()
    first.daemon.process.wait()
    live.settings(peer_groups={"owner": group(["default"], ["me"])})
    text = post(Api(start()), "k")
    assert ("your access has changed" in text, "4471" in text, edits(live)) == (True, False, "x")


def test_a_conversation_that_moves_on_knows_of_a_killed_turn_and_replays_nothing(
    live, server, start
):
    api, release = Api(start()), held_after_an_edit(server)
    with ThreadPoolExecutor() as pool:
        pool.submit(api.say, "add", conversation="c")
        eventually(lambda: len(server.requests) == 2)
        api.daemon.process.kill()
    release.set()
    server.answer(reply("It was."), reply("Added again.", ops=[APPEND]))
    api = Api(start())
    api.say("was it added?", conversation="c")
    assert "By then it appended to log.md" in json.dumps(server.requests[-1])
    assert (api.say("add", conversation="c"), edits(live)) == ("Added again.", "xx")
