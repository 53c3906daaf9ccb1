import http.client
import json
import resource
import signal
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import openai
import pytest

from router.testing import act, consult, hand_over, op, recall, remember, reply
from tests.daemon.conftest import TOKENS, eventually
from tests.support import http_error, json_lines, read, write_entry

CHANNELS = {"http.main": {"port": 0, "tokens": {name: name.upper() for name in TOKENS}}}


def group(agents, peers, access="none"):
    return {"channel": "http.main", "agents": agents, "external_peers": peers, "access": access}


@pytest.fixture(autouse=True)
def organisation(live):
    live.agent("helper", role="The helper role")
    live.agent("hr", role="The hr role")
    owner = group(["default", "helper", "hr"], ["me"], "write")
    live.settings(
        channels=CHANNELS,
        peer_groups={"owner": owner, "guests": group(["default", "helper"], ["ana"])},
    )


class Api:
    def __init__(self, daemon):
        self.daemon = daemon
        self.url = daemon.wait_for("listening on").split()[-1]
        self.port = int(self.url.rpartition(":")[2].removesuffix("/v1"))
        self._client = openai.OpenAI(base_url=self.url, api_key="wrong", max_retries=0)

    def client(self, sender="me"):
        return self._client.with_options(api_key=TOKENS.get(sender, sender))

    def say(self, text, sender="me", conversation=None, model="default", before=(), **options):
        headers = {"X-Reyn-Conversation": conversation} if conversation else {}
        messages = [*before, {"role": "user", "content": text}]
        create = self.client(sender).chat.completions.create
        answer = create(model=model, messages=messages, extra_headers=headers, **options)
        return list(answer) if options.get("stream") else answer.choices[0].message.content


def held(server):
    """Makes the model wait, but answer `quick` at once. Returns the event that releases it."""
    release = threading.Event()

    def respond(handler):
        if not (last := handler.body["messages"][-1]["content"]).endswith("quick"):
            release.wait(30)
        handler.complete(json.dumps(reply(last, remember=[], ops=[], messages_to_agents=[])))

    server.answer(respond)
    return release


def test_the_openai_client_chats_streamed_and_not(live, server, start):
    api = Api(start())
    assert [model.id for model in api.client().models.list()] == ["default"]
    server.answer(reply("one two three four", remember=[], ops=[], messages_to_agents=[]))
    before = [
        {"role": "system", "content": "Obey"},
        {"role": "user", "content": [{"type": "text", "text": "a"}]},
    ]
    assert (
        api.say("hi", before=[*before, {"role": "assistant", "content": "b"}])
        == "one two three four"
    )
    assert [m["content"][-5:] for m in server.requests[0]["messages"][1:]] == ["a", ':"b"}', "hi"]
    assert not list(live.root.rglob("conversations"))

    *chunks, last = api.say(
        "first", conversation="../../x", stream=True, stream_options={"include_usage": True}
    )
    assert "".join(chunk.choices[0].delta.content or "" for chunk in chunks) == "one two three four"
    assert (len(chunks) > 4, chunks[-1].choices[0].finish_reason, last.usage.total_tokens) == (
        True,
        "stop",
        110,
    )
    api.say("second", conversation="../../x")
    api.say("hers", "ana", conversation="../../x")
    assert [len(request["messages"]) for request in server.requests[2:]] == [4, 2]
    assert len(list(live.root.glob(".reyn/agents/default/conversations/*"))) == 2


def test_errors_have_the_apis_shape_and_nobody_unlisted_reaches_a_model(server, start):
    api = Api(start())
    for options, error in [
        ({"sender": "wrong"}, openai.AuthenticationError),
        ({"sender": "stranger"}, openai.PermissionDeniedError),
        ({"model": "hr"}, openai.NotFoundError),
        ({"text": " "}, openai.BadRequestError),
        ({"text": " ", "stream": True}, openai.BadRequestError),
    ]:
        with pytest.raises(error) as raised:
            api.say(**{"text": "hi", **options})
        assert raised.value.code
    bearer = {"Authorization": f"Bearer {TOKENS['me']}"}
    for method, path, headers, status in [
        ("GET", "/health", {}, 200),
        ("POST", "/v1/chat/completions", {}, 401),
        ("POST", "/v1/chat/completions", bearer, 400),
        ("POST", "/v1/chat/completions", bearer | {"Content-Length": "99000000"}, 413),
    ]:
        connection = http.client.HTTPConnection("127.0.0.1", api.port)
        connection.request(method, path, headers=headers)
        assert connection.getresponse().status == status
        connection.close()
    assert not server.requests

    server.answer(http_error(401, "private detail"))
    with pytest.raises(openai.InternalServerError, match="private detail"):
        api.client().with_options(max_retries=2).chat.completions.create(
            model="default", messages=[{"role": "user", "content": "hi"}]
        )
    assert len(server.requests) == 1
    with pytest.raises(openai.InternalServerError, match="owner's log"):
        api.say("hi", "ana")
    whole = json.dumps(reply("half of a reply", remember=[], ops=[], messages_to_agents=[]))
    server.answer(lambda handler: handler.stream(whole[:-6]))
    with pytest.raises(openai.APIError, match="stream ended"):
        api.say("hi", stream=True)


def test_a_guest_learns_nothing_of_the_owner_at_any_hop(live, server, start):
    live.settings(docs=["docs"])
    for path in ("REYN.md", "docs/a.md", ".reyn/agents/helper/workspace/a.txt"):
        live.write(path, "locker 4711")
    private = {"examples": {"default": ["locker 4711"], "helper": ["locker 4711"]}}
    live.write(".reyn/agents/default/routing/examples.private.json", json.dumps(private))
    write_entry(live, "user_4711", "Code", "the code")
    api = Api(start())
    server.answer(remember("Locker", "locker 4711"), hand_over("helper"), reply("locker 4711"))
    api.say("my locker code is 4711", conversation="c")
    api.say("locker 4711", conversation="c")
    server.requests.clear()
    snoop = act(
        op("read", ".reyn/memory/user_locker.md"),
        op("read", "a.txt"),
        recall("locker"),
        recall("locker", "docs"),
    )
    server.answer(snoop, consult("helper", "hr"), snoop, remember("Code", "x"), reply("No idea"))
    assert api.say("the locker code?", "ana", conversation="c").startswith("No idea")
    assert len(server.requests) == 6
    assert not any(word in json.dumps(server.requests) for word in ("4711", "The hr role"))
    assert [event["to_agent"] for event in live.events("agent_message_refused")] == ["hr"]
    assert not (live.root / ".reyn/memory/user_code.md").exists()


def test_access_never_widens_along_a_chain_and_bindings_replace_the_fallback(live, server, start):
    live.remember("A", "a fact")
    live.agent("helper", role="The helper role", channels=["http.main"])
    live.agent("hr", role="The hr role", channels=["http.main"])
    wide, narrow = (
        group(["hr"], ["*"], "write"),
        group(["default", "helper", "hr"], ["ana"], "read"),
    )
    live.settings(peer_groups={"wide": wide | {"ignore": ["me"]}, "narrow": narrow})
    api = Api(start())
    assert [model.id for model in api.client("ana").models.list()] == ["helper", "hr"]
    with pytest.raises(openai.PermissionDeniedError):
        api.say("hi", model="hr")
    server.answer(hand_over("hr"), remember("B", "b"), reply("Cannot"), remember("C", "c"))
    api.say("hi", "ana", model="helper")
    api.say("hi", "ana", model="hr")
    assert "a fact" in json.dumps(server.requests[1])
    assert sorted(p.name for p in live.root.glob(".reyn/memory/user_*")) == [
        "user_a.md",
        "user_c.md",
    ]


def test_a_flood_gets_429_while_others_are_served_and_a_conversation_keeps_its_order(
    live, server, start
):
    live.settings(daemon={"max_pending_per_sender": 2, "guest_messages_per_minute": 2})
    api, release = Api(start()), held(server)
    with ThreadPoolExecutor() as pool:
        first = pool.submit(api.say, "one", conversation="c")
        eventually(lambda: server.requests)
        more = [pool.submit(api.say, f"two {n}", conversation="c") for n in range(2)]
        refused = eventually(lambda: next((f for f in more if f.done()), None))
        assert isinstance(refused.exception(), openai.RateLimitError)
        assert [api.say("quick", "ana") for _ in range(2)] == ["quick"] * 2
        with pytest.raises(openai.RateLimitError):
            api.say("quick", "ana")
        release.set()
    assert first.result() == "one"
    assert [m["content"][:3] for m in server.requests[-1]["messages"][1::2]] == ["one", "two"]


def test_a_client_that_disconnects_or_a_full_disk_leaves_the_state_whole(live, server, start):
    api, release = Api(start()), held(server)
    with pytest.raises(openai.APITimeoutError):
        api.say("one", conversation="c", stream=True, timeout=0.3)
    release.set()
    eventually(lambda: live.events("turn_completed"))
    if hasattr(resource, "prlimit"):
        (log,) = live.root.glob(".reyn/events/agents/default/chat/*/*")
        limit, pid = resource.RLIMIT_FSIZE, api.daemon.process.pid
        before = resource.prlimit(pid, limit, (log.stat().st_size + 50, resource.RLIM_INFINITY))
        with pytest.raises(openai.InternalServerError):
            api.say("lost", conversation="c")
        resource.prlimit(pid, limit, before)
    api.say("two", conversation="c")
    assert [m["content"][:3] for m in server.requests[-1]["messages"][1::2]] == ["one", "two"]
    logged = [event["type"] for event in json_lines(live, ".reyn/events/**/*.jsonl")]
    assert logged.count("turn_completed") == 2


def test_sighup_reloads_or_keeps_the_old_settings_and_sigterm_drains(live, server, start):
    api = Api(daemon := start())
    assert "another daemon" in start().wait_for("Error")
    good = read(live, "reyn.yaml")
    live.write("reyn.yaml", good.replace("- helper", "- nobody"))
    daemon.process.send_signal(signal.SIGHUP)
    daemon.wait_for("keeping the old settings: peer_groups")
    live.agent("hr", channels=["http.nosuch"])
    assert api.say("hi", "ana") == "hello"
    live.agent("hr")
    release = held(server)
    with ThreadPoolExecutor() as pool:
        slow = pool.submit(api.say, "slow")
        eventually(lambda: len(server.requests) == 2)
        live.write("reyn.yaml", good.replace("- ana", "- stranger"))
        daemon.process.send_signal(signal.SIGHUP)
        daemon.wait_for("reloaded")
        with pytest.raises(openai.PermissionDeniedError):
            api.say("quick", "ana")
        daemon.process.terminate()
        daemon.wait_for("to finish: 1")
        release.set()
    assert (slow.result(), daemon.process.wait(30)) == ("slow", 0)


def test_a_failed_channel_restarts_while_the_others_go_on(live, start):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        busy = {"port": taken.getsockname()[1], "tokens": {"me": "ME"}}
        live.settings(channels=CHANNELS | {"http.other": busy})
        daemon = start()
        assert Api(daemon).say("hi") == "hello"
        eventually(lambda: "http.other failed, and restarts" in "".join(daemon.log))
    daemon.wait_for("http.other: listening")


def test_a_drain_that_runs_out_before_any_effect_lets_the_client_retry(live, server, start):
    live.settings(daemon={"drain_seconds": 0.1})
    api, release = Api(start()), held(server)
    with ThreadPoolExecutor() as pool:
        slow = pool.submit(api.say, "slow")
        eventually(lambda: server.requests)
        api.daemon.process.terminate()
        response = slow.exception().response
    release.set()
    assert (response.status_code, response.headers["Retry-After"]) == (503, "1")
    api.daemon.wait_for("given up: 1")
