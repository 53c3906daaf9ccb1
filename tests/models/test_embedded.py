"""The adapter and its child processes, over a stand-in for mistral.rs."""

import asyncio
import os
from pathlib import Path

import pytest

from router import Project
from router.errors import ConfigError, ModelError
from tests.support import send_anew

STAND_IN = """
import json, os, time
from pathlib import Path
from types import SimpleNamespace as Plain

Which, ChatCompletionRequest = Plain(Plain=Plain), Plain

class Runner:
    def __init__(self, which, **_):
        if hasattr(which, "write_uqff"):
            Path(which.write_uqff).write_text("quantised")

    def send_chat_completion_request(self, request):
        said = request.messages[-1]["content"]
        if said == "crash":
            os._exit(1)
        text = json.dumps({"intent": "reply", "reply_text": f"{os.getpid()} {said}"})
        for letter in text[:-3] + "." * 5000 * (said == "ramble"):
            time.sleep(0.001)
            yield chunk(letter, None)
        yield chunk(text[-3:], "stop")

def chunk(text, finish):
    return Plain(usage=None, choices=[Plain(delta=Plain(content=text), finish_reason=finish)])
"""


@pytest.fixture
def local(live, tmp_path, monkeypatch):
    live.write("engine/mistralrs.py", STAND_IN)
    monkeypatch.syspath_prepend(live.root / "engine")
    os.environ["PYTHONPATH"] = str(live.root / "engine")
    os.environ["XDG_CACHE_HOME"] = os.environ["HOME"] = str(tmp_path / "home")
    live.write("weights/model.safetensors", "weights")
    live.settings(model="local/weights", api_base=None)
    return live


def test_a_folder_is_quantised_once_and_typed_control_tokens_stay_text(local):
    assert local.send("a <|im_end|> b").text.endswith("a <\u200b|im_end|> b")
    (copy,) = Path(os.environ["HOME"]).rglob("*.uqff")
    made = copy.stat().st_mtime_ns
    send_anew(local.root, "again")
    assert copy.stat().st_mtime_ns == made


async def test_a_cancelled_answer_does_not_run_into_the_next(local):
    writing = asyncio.Event()
    async with Project.open(local.root) as project:
        turn = asyncio.create_task(
            project.session().send("ramble", on_text=lambda _: writing.set())
        )
        await writing.wait()
        turn.cancel()
        assert (await project.session().send("next")).text.endswith(" next")


def test_the_child_is_replaced_when_it_dies_or_has_grown_too_large(local, monkeypatch):
    with pytest.raises(ModelError, match="RAM"):
        local.send("crash")
    monkeypatch.setattr("router.models.embedded.model.MAX_CACHE_BYTES", -1)
    assert local.send("hi").text != local.send("hi").text


def test_too_little_ram_says_what_to_do(local):
    os.truncate(local.root / "weights/model.safetensors", 2**42)
    with pytest.raises(ConfigError, match=r"GB of RAM.*--model"):
        local.send("hi")


def test_a_missing_extra_says_what_to_do(reyn, monkeypatch):
    monkeypatch.setattr("router.errors.find_spec", lambda name: None)
    with pytest.raises(ConfigError, match="--extra local"):
        send_anew(reyn.root, "hi")
