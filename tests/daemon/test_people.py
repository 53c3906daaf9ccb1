"""Customers behind one backend's token, through the stock client."""

import openai
import pytest

from router.testing import call, hand_over, remember
from tests.daemon.shop import open_shop
from tests.daemon.test_http import CHANNELS, Api, group
from tests.people.test_erasure import holding
from tests.support import printed


@pytest.fixture
def api(live, server, start):
    open_shop(live, server)
    live.agent("billing", role="Invoices")
    backend = group(["default", "billing"], ["me"], "own") | {"end_users": True, "tools": ["*"]}
    groups = {"backend": backend, "person": group(["default"], ["ana"], "own")}
    live.settings(channels=CHANNELS, peer_groups=groups, daemon={"guest_messages_per_minute": 4})
    return Api(start())


def create(api, text, sender="me", **options):
    messages = [{"role": "user", "content": text}]
    return api.client(sender).chat.completions.create(model="default", messages=messages, **options)


def knows(api, server, **options):
    server.answer(hand_over("billing") if options.get("sender", "me") == "me" else REPLY, REPLY)
    create(api, "hi", **options)
    return "quokka" in str(server.requests[-1])


REPLY = {"intent": "reply", "reply_text": "OK"}


def test_only_a_trusted_backend_names_a_person_and_each_is_kept_apart(api, server):
    server.answer(remember("Pet", "Has a quokka"))
    create(api, "my pet", user="ana")
    header = "X-OpenWebUI-User-Id"
    assert knows(api, server, user="ana")
    assert knows(api, server, extra_headers={header: "ana"})
    assert not knows(api, server, user="ben")
    assert not knows(api, server, user="ana", extra_headers={header: "ben"})
    assert not knows(api, server, sender="ana", user="ana")
    assert not knows(api, server, sender="ana", extra_body={"user": {"id": "ana"}})


def test_a_backend_that_names_nobody_has_no_memory_to_share(api, server):
    server.answer(remember("Pet", "Has a quokka"), REPLY)
    assert "not open to you" in create(api, "my pet").choices[0].message.content
    assert not knows(api, server)


@pytest.mark.parametrize("user", ["", 7, {"id": "ana"}])
def test_a_user_that_is_no_id_is_refused(api, user):
    with pytest.raises(openai.BadRequestError, match="user id"):
        create(api, "hi", extra_body={"user": user})


def test_each_person_has_their_own_rate_limit(api):
    for number in range(4):
        create(api, f"hi {number}", user="ana")
    with pytest.raises(openai.RateLimitError):
        create(api, "hi", user="ana")
    assert create(api, "hi", user="ben").choices[0].message.content == "Done."


def test_the_response_has_the_route_and_the_chains_id(api, live, server):
    server.answer(hand_over("billing"), REPLY, hand_over("billing"), REPLY)
    whole, chunks = create(api, "a", user="ana"), list(create(api, "b", user="ana", stream=True))
    assert whole.reyn["route"] == chunks[-1].reyn["route"] == ["default", "billing"]
    assert "billing" in printed(live, "events", "--chain", whole.reyn["chain_id"])


def test_erasing_beside_the_daemon_takes_retries_and_approvals_too(api, live, server):
    server.answer(remember("Pet", "Has a quokka"), call("refund", order="quokka"))
    create(api, "my quokka", user="ana", extra_headers={"Idempotency-Key": "k"})
    assert create(api, "refund the quokka", user="ana").reyn["pending"]
    assert {"turns", "approvals"} <= {path.split("/")[1] for path in holding(live, "quokka")}
    assert "is dropped" in printed(live, "people", "erase", "ana", "--yes")
    assert (holding(live, "quokka"), knows(api, server, user="ana")) == ([], False)
