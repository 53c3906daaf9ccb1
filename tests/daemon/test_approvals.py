"""Approvals over HTTP."""

import http.client
import json
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import openai
import pytest

from router.errors import NotWaitingError
from router.testing import act, call, reply
from tests.daemon.conftest import TOKENS, eventually
from tests.daemon.shop import (
    decide,
    open_shop,
    refund,
    refunds,
    release,
    until_blocked,
    waiting,
)
from tests.daemon.test_http import CHANNELS, Api, group
from tests.daemon.test_taking_away import refused_reload
from tests.support import http_error, send_anew

OWNER = group(["default"], ["me"], "write") | {"tools": ["*"], "approves": True}
GUESTS = group(["default"], ["ana"]) | {"tools": ["refund"]}


@pytest.fixture(autouse=True)
def shop(live, server):
    open_shop(live, server)
    live.settings(channels=CHANNELS, peer_groups={"owner": OWNER, "guests": GUESTS})


def send(api, method, path, body=None, sender="me"):
    connection = http.client.HTTPConnection("127.0.0.1", api.port, timeout=30)
    body = json.dumps(body) if isinstance(body, dict) else body
    connection.request(method, path, body, {"Authorization": f"Bearer {TOKENS.get(sender)}"})
    return connection


def request(*arguments, **options):
    connection = send(*arguments, **options)
    try:
        response = connection.getresponse()
        return response.status, json.load(response)
    finally:
        connection.close()


def answer(api, id, approved=True, sender="me", **more):
    return request(api, "POST", f"/v1/approvals/{id}", {"approved": approved, **more}, sender)


def listed(api, sender="me"):
    return request(api, "GET", "/v1/approvals", sender=sender)[1]["data"]


def ask(api, text=None, sender="ana", stream=False, **headers):
    """What the stock client reads: the text, and the ids that are pending."""
    made = api.client(sender).chat.completions.create(
        model="default",
        messages=[{"role": "user", "content": text or refund()}],
        stream=stream,
        extra_headers={name.replace("_", "-"): value for name, value in headers.items()},
    )
    if not stream:
        return made.choices[0].message.content, made.reyn["pending"]
    chunks = list(made)
    return "".join(c.choices[0].delta.content or "" for c in chunks), chunks[-1].reyn["pending"]


def pending(api, *arguments, **options):
    (id,) = ask(api, *arguments, **options)[1]
    return id


def reload(api):
    api.daemon.process.send_signal(signal.SIGHUP)
    api.daemon.wait_for("reloaded")


def test_a_turn_waits_is_listed_and_goes_on_once(live, start):
    api = Api(start())
    text, (id,) = ask(api, X_Reyn_Conversation="c")
    assert "waiting for approval" in text
    again = api.say(refund(), "ana", conversation="c")
    assert "the same is already waiting for approval" in again
    (shown,) = listed(api)
    assert (shown["id"], shown["user"], shown["arguments"]) == (id, "ana", {"order": "7"})
    assert refunds(live) == []
    status, body = answer(api, id)
    assert (status, body["reply"], body["failures"], body["pending"]) == (200, "Done.", [], [])
    assert (answer(api, id)[0], listed(api), refunds(live)) == (404, [], ["7"])


@pytest.mark.parametrize("stream", [False, True])
def test_a_retry_is_told_the_same_after_a_restart_and_after_the_answer(live, start, stream):
    api = Api(start())
    first = ask(api, stream=stream, Idempotency_Key="k")
    assert ask(api, stream=stream, Idempotency_Key="k") == first
    api.daemon.process.kill()
    api.daemon.process.wait()
    api = Api(start())
    assert (ask(api, stream=stream, Idempotency_Key="k"), waiting(live)) == (first, first[1])
    assert answer(api, *first[1])[0] == 200
    assert ask(api, stream=stream, Idempotency_Key="k") == first
    assert (waiting(live), refunds(live)) == ([], ["7"])


def test_an_undelivered_answer_makes_no_second_approval(live, server, start):
    api = Api(start())
    server.answer(lambda h: (time.sleep(0.5), h.complete(refund())), reply("Done."))
    with pytest.raises(openai.APITimeoutError):
        api.say("pay", "ana", timeout=0.2)
    (id,) = eventually(lambda: waiting(live))
    answer(api, id)
    assert "waiting for approval" in api.say("pay", "ana")
    assert (waiting(live), refunds(live)) == ([], ["7"])


def test_only_an_approver_of_that_agent_with_a_clear_answer_approves(live, start):
    live.agent("hr", role="The hr role")
    other = group(["hr"], ["stranger"], "write") | {"approves": True}
    live.settings(peer_groups={"owner": OWNER, "guests": GUESTS, "other": other})
    id = pending(api := Api(start()))
    assert [answer(api, id, sender=s)[0] for s in ("ana", "stranger", "nobody")] == [403, 403, 401]
    assert request(api, "GET", "/v1/approvals", sender="ana")[0] == 403
    assert listed(api, "stranger") == []
    bodies = [None, "[", "true", {}, {"approved": True, "reason": 5}]
    bodies += [{"approved": value} for value in ("true", "false", 1, None)]
    assert {request(api, "POST", f"/v1/approvals/{id}", body)[0] for body in bodies} == {400}
    assert {answer(api, wrong)[0] for wrong in (f"{id}0", "..%2F..%2Fx", "%00")} == {404}
    assert (waiting(live), refunds(live)) == ([id], [])


def test_an_expired_approval_is_not_found(live, start):
    live.settings(limits={"tools": {"approval_hours": 1e-6}})
    id = pending(api := Api(start()))
    time.sleep(0.01)
    assert (answer(api, id)[0], listed(api), refunds(live)) == (404, [], [])


def test_answers_at_one_moment_from_two_processes_run_the_tool_once(live, start):
    id = pending(api := Api(start()), refund("slow"))
    with ThreadPoolExecutor() as pool:
        posts = [pool.submit(answer, api, id) for _ in range(3)]
        here = pool.submit(decide, live, id)
        until_blocked(live)
        time.sleep(0.2)
        release(live)
    statuses = [post.result()[0] for post in posts]
    statuses.append(404 if isinstance(here.exception(), NotWaitingError) else 200)
    assert (sorted(statuses), refunds(live)) == ([200, 404, 404, 404], ["slow"])


def test_two_approvals_of_one_turn_are_answered_one_by_one(live, start):
    both = act(*(call("refund", order=order)["ops"][0] for order in "78"))
    _, (first, second) = ask(api := Api(start()), json.dumps(both))
    assert (answer(api, first)[1]["pending"], refunds(live)) == ([second], [])
    assert (answer(api, second)[1]["pending"], refunds(live)) == ([], ["7", "8"])


@pytest.mark.parametrize("is_valid", [True, False])
def test_rights_that_are_gone_by_the_answer_do_not_hold(live, start, is_valid):
    clerk = group(["default"], ["stranger"]) | {"approves": True}
    live.settings(peer_groups={"owner": OWNER, "guests": GUESTS, "clerk": clerk})
    id = pending(api := Api(start()))
    owner = OWNER | {"tools": ["refund"]}
    guests, clerk = GUESTS | {"tools": ["version"]}, clerk | {"approves": False}
    live.settings(peer_groups={"owner": owner, "guests": guests, "clerk": clerk})
    reload(api) if is_valid else refused_reload(live, api.daemon)
    assert answer(api, id, sender="stranger")[0] == 403
    status, body = answer(api, id)
    assert (status, "no longer has this tool" in body["failures"][0]) == (200, True)
    assert (refunds(live), listed(api)) == ([], [])
    assert pending(api, sender="me")


def test_a_refused_reload_grants_no_tool_and_no_approver(live, server, start):
    api = Api(start())
    wider = GUESTS | {"tools": ["*"], "approves": True}
    live.settings(peer_groups={"owner": OWNER, "guests": wider})
    refused_reload(live, api.daemon)
    assert answer(api, pending(api), sender="ana")[0] == 403
    assert "blocks_a_pool" not in json.dumps(server.requests)


def test_the_turn_outlives_its_approver_and_is_drained(live, start):
    live.settings(daemon={"max_pending_per_sender": 1})
    api = Api(start())
    id, other = pending(api, refund("slow")), pending(api)
    connection = send(api, "POST", f"/v1/approvals/{id}", {"approved": True})
    until_blocked(live)
    connection.close()
    assert ([a["id"] for a in listed(api)], answer(api, other)[0]) == ([other], 429)
    api.daemon.process.terminate()
    api.daemon.wait_for("accepted messages to finish: 1")
    release(live)
    assert (api.daemon.process.wait(30), refunds(live), waiting(live)) == (0, ["slow"], [other])


def test_a_guest_reads_an_authors_error_and_what_was_done_but_no_fault(live, server, start):
    live.agent("default", tools=["*"], auto_approve=["refund"])
    api = Api(start())
    assert "that order is too old" in api.say(refund("old"), "ana")
    broken = api.say(refund("broken"), "ana")
    assert ("something went wrong" in broken, "vault" in broken) == (True, False)
    server.answer(refund(), http_error(400, "the provider's words"))
    stopped = api.say("pay", "ana")
    assert ("called refund" in stopped, "provider" in stopped) == (True, False)


def test_an_approver_without_write_gets_no_details_of_the_owners_failure(live, start):
    live.settings(peer_groups={"guests": GUESTS | {"approves": True}})
    broken, denied = (send_anew(live.root, refund(o)).pending[0].id for o in ("broken", "7"))
    api = Api(start())
    status, body = answer(api, broken, sender="ana")
    assert (status, len(body["failures"]), "vault" in json.dumps(body)) == (200, 1, False)
    assert "no receipt" in answer(api, denied, False, "ana", reason="no receipt")[1]["text"]


def test_a_turn_whose_sender_is_gone_ends_with_nothing_run(live, start):
    id = pending(api := Api(start()))
    live.settings(peer_groups={"owner": OWNER, "guests": GUESTS | {"ignore": ["ana"]}})
    reload(api)
    status, body = answer(api, id)
    assert (status, "Nothing was run" in body["text"]) == (200, True)
    assert (waiting(live), refunds(live)) == ([], [])


def test_listing_thousands_holds_up_nothing_else(live, start):
    id = pending(api := Api(start()))
    folder, chain = live.root / ".reyn/approvals", id.partition("-")[0]
    text = (folder / f"{chain}.json").read_text()
    for other in (f"{number:012x}" for number in range(8000)):
        (folder / f"{other}.json").write_text(text.replace(chain, other))
    answered_meanwhile = 0
    with ThreadPoolExecutor() as pool:
        listing = pool.submit(send(api, "GET", "/v1/approvals").getresponse)
        while not listing.done():
            answered_meanwhile += request(api, "GET", "/health")[0] == 200
    with listing.result() as response:
        assert (len(json.load(response)["data"]), answered_meanwhile > 5) == (8001, True)
