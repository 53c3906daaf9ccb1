"""What a small model on a server gets: its defaults, no thinking, and an end to loops."""

import asyncio
import json
import os
import threading

import pytest

from router.errors import ConfigError
from router.settings import ModelSettings, Settings, load_settings
from router.storage.layout import Layout
from tests.models.asking import ask
from tests.support import http_error, invoke, send_anew

HERE = "http://127.0.0.1:8080/v1"
LINE = "The Grand is a fine hotel near the station, with a pool."
SCHEMA = {"type": "string", "enum": ["a", "b"]}


@pytest.fixture
def small(live):
    live.settings(model="tiny-3b")
    return live.root


@pytest.mark.parametrize(
    ("name", "api_base", "expected"),
    [
        ("ollama_chat/llama3.2:3b", None, True),
        ("ollama/smollm2:135m", None, True),
        ("SmolLM3-3B-Q4_K_M.gguf", HERE, True),
        ("google/gemma-3n-e4b", "http://192.168.1.5:1234/v1", True),
        ("Qwen3-0.6B", "http://box.local/v1", True),
        ("qwen3:4b", "http://[::1]:11434/v1", True),
        ("qwen3:30b-a3b", HERE, False),
        ("moe-8x3b", HERE, False),
        ("phi-4-14b-4bit", HERE, False),
        ("long-1m", HERE, False),
        ("ollama_chat/llama3.2", None, False),
        ("llama-3b", "https://api.example.com/v1", False),
        ("mistral/ministral-3b", None, False),
    ],
)
def test_a_local_model_is_small_by_its_name(name, api_base, expected):
    assert Settings(api_base=api_base).choose_model(name).small is expected


def test_a_small_model_has_the_embedded_ones_defaults_unless_told_otherwise():
    models = {
        "big": ModelSettings("t-3b", small=False),
        "warm": ModelSettings("t-3b", temperature=1),
    }
    choose = Settings(api_base=HERE, models=models).choose_model
    spec, embedded = choose("t-3b"), Settings().choose_model(None)
    assert (spec.budget, spec.temperature, spec.max_tokens) == (embedded.budget, 0, 700)
    assert (choose("big").max_tokens, choose("warm").temperature) == (None, 1)


async def test_an_endpoint_gets_the_schema_and_is_asked_not_to_think(small, server):
    await ask(small, schema=SCHEMA)
    await ask(small, model="big-70b")
    sent, to_large = server.requests
    assert sent["response_format"]["json_schema"]["schema"] == SCHEMA
    assert sent["chat_template_kwargs"] == {"enable_thinking": False}
    assert sent["reasoning_effort"] == "none"
    assert not {"chat_template_kwargs", "reasoning_effort"} & to_large.keys()


@pytest.mark.parametrize("refusal", ["bad reasoning_effort", 'invalid think value: "none"'])
async def test_an_endpoint_that_refuses_that_is_asked_without(small, server, refusal):
    server.answer(http_error(400, refusal), "fine")
    assert (await ask(small, schema=SCHEMA)).text == "fine"
    assert ["reasoning_effort" in sent for sent in server.requests] == [True, False]
    assert "response_format" in server.requests[1]


@pytest.mark.parametrize("provider", ["ollama", "ollama_chat"])
async def test_ollama_gets_the_schema_and_its_loop_is_hung_up_on(live, server, provider):
    hung_up = threading.Event()

    def loop(handler):
        if handler.path.endswith("/show"):
            handler.json(200, {})
            return
        handler.start(200, "application/x-ndjson")
        message = {"role": "assistant", "content": LINE}
        line = json.dumps({"model": "t", "message": message, "response": LINE, "done": False})
        handler.wfile.write(f"{line}\n".encode() * 9)
        handler.rfile.read(1)
        hung_up.set()

    os.environ["OLLAMA_API_BASE"] = server.url.removesuffix("/v1")
    live.settings(model=f"{provider}/t:3b", api_base=None)
    server.answer(loop)
    assert (await ask(live.root, schema=SCHEMA)).finish_reason == "length"
    (sent,) = (request for request in server.requests if "format" in request)
    assert (sent["format"], sent["think"], sent["options"]["repeat_penalty"]) == (SCHEMA, False, 1)
    assert await asyncio.to_thread(hung_up.wait, 5)


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("Hello. " + f"{LINE} " * 50, f"Hello. {LINE}"),
        ("Try:\n" + "".join(f"{n}. {LINE}\n" for n in range(1, 50)), f"Try:\n1. {LINE}"),
        ("Well" + "\n" * 999, "Well"),
    ],
    ids=["sentences", "numbered", "blank"],
)
async def test_a_loop_ends_as_a_normal_answer_without_its_repeats(small, server, text, kept):
    server.answer(text)
    answer = await ask(small)
    assert (answer.text, answer.finish_reason) == (kept, "stop")


async def test_repeats_that_were_shown_stay_in_the_answer(small, server):
    server.answer(LINE * 50)
    pieces = []
    answer = await ask(small, on_text=pieces.append)
    assert answer.text == "".join(pieces)
    assert len(answer.text) < 6 * len(LINE)


@pytest.mark.parametrize(
    ("said", "text"),
    [("count", ", ".join(map(str, range(300)))), (f"copy: {LINE * 9}", LINE * 9)],
    ids=["counting", "copying"],
)
async def test_counting_and_copying_are_no_loops(small, server, said, text):
    server.answer(text)
    assert (await ask(small, said)).text == text


def serve_size(server, monkeypatch, kind, parameters):
    meta = {"meta": {"n_params": parameters}} if kind == "llama.cpp" else {}
    listing = {"data": [{"id": "mine", **meta}]}
    handler = server.RequestHandlerClass
    monkeypatch.setattr(handler, "do_GET", lambda h: h.json(200, listing), raising=False)
    shown = {"model_info": {"general.parameter_count": parameters}}
    server.answer(lambda h: h.json(200, shown if h.path == "/api/show" else {}))
    os.environ["OLLAMA_API_BASE"] = server.url.removesuffix("/v1")
    if kind == "ollama_chat":
        return ["--model", "ollama_chat/mine"]
    return ["--model", "mine", "--api-base", server.url]


@pytest.mark.parametrize("kind", ["llama.cpp", "ollama", "ollama_chat"])
@pytest.mark.parametrize("parameters", [3_212_749_888, 8_000_000_000])
def test_init_asks_the_server_for_a_size(tmp_path, server, monkeypatch, kind, parameters):
    invoke("init", "--project", tmp_path, *serve_size(server, monkeypatch, kind, parameters))
    assert load_settings(Layout(tmp_path)).choose_model(None).small == (parameters < 4e9)


def test_doctor_says_what_to_set(live, server, monkeypatch):
    serve_size(server, monkeypatch, "llama.cpp", 10**9)

    def report(**settings):
        live.settings(**settings)
        return invoke("doctor", "--project", live.root)[0]

    assert '`models: {"mine": {model: "mine", small: true}}`' in report(model="mine")
    assert "`small: true` to models.m " in report(model="m", models={"m": {"model": "mine"}})
    assert "small model" not in report(models={"m": {"model": "mine", "small": False}})


def test_a_missing_extra_says_what_to_do(reyn, monkeypatch):
    monkeypatch.setattr("router.errors.find_spec", lambda name: None)
    with pytest.raises(ConfigError, match="--extra local"):
        send_anew(reyn.root, "hi")
