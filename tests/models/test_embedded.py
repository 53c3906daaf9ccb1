"""The embedded model, on the real llama.cpp with a tiny model."""

import asyncio
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from router.errors import ConfigError, ContextOverflowError, ModelError
from router.models.base import Message, Request
from router.phase.strict import one_of, record
from tests.models.asking import ask

pytest.importorskip("xllamacpp", reason="needs the extra `local`")

from router.models.embedded.convert import convert
from router.models.embedded.model import EmbeddedModel
from tests.models.embedded_support import COMMIT, Hub, tiny_llama

START = "These are the fixed rules. " * 10
STEP = {"schema": record(kind=one_of("abc")), "max_tokens": 50, "stable": 1}


@pytest.fixture(scope="module")
def weights(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tiny")
    write_files(folder / "tiny", tiny_llama())
    convert(folder / "tiny", folder / "tiny.gguf")
    return folder / "tiny.gguf"


@pytest.fixture
def root(tmp_path, weights):
    """A project on the tiny model, with caches of its own. Its servers end with the test."""
    os.environ["XDG_CACHE_HOME"] = os.environ["HOME"] = str(tmp_path / "home")
    os.environ["HF_HUB_CACHE"] = str(tmp_path / "hub")
    write_files(tmp_path / "project", {"reyn.yaml": f"model: local/{weights}".encode()})
    write_files(tmp_path / "project/.reyn/agents/default", {"profile.yaml": b"name: default"})
    yield tmp_path / "project"
    end_servers()


@pytest.fixture
def hub():
    with Hub() as running:
        os.environ["HF_ENDPOINT"] = running.url
        yield running
        running.shutdown()


def write_files(folder, files):
    folder.mkdir(parents=True)
    for name, data in files.items():
        (folder / name).write_bytes(data)


def cached(root, pattern="*"):
    files = (root.parent / "home").rglob(pattern)
    return sorted(file for file in files if file.is_file() and file.suffix != ".lock")


def is_running(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def servers():
    children = filter(is_running, psutil.Process().children())
    return [child for child in children if "router.models.embedded.server" in child.cmdline()]


def end_servers():
    for server in servers():
        server.kill()
        server.wait()


def wait_until(condition):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def asking_process(root, model=None):
    """A program that asks once, says so, and waits."""
    call = f"asyncio.run(ask(Path({str(root)!r}), model={model!r}))"
    head = "import asyncio; from pathlib import Path; from tests.models.asking import ask"
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    command = [sys.executable, "-c", f"{head}; {call}; print(flush=True); input()"]
    return subprocess.Popen(command, cwd=Path(__file__).parents[2], **pipes)


async def test_answers_are_streamed_repeatable_and_follow_a_schema(root):
    pieces = []
    answer = await ask(root, on_text=pieces.append)
    assert (len(answer.text), "".join(pieces)) == (8, answer.text)
    assert await ask(root) == answer
    choice = await ask(root, schema={"type": "string", "enum": ["yes", "no"]}, max_tokens=50)
    assert json.loads(choice.text) in ("yes", "no")


async def test_what_a_schema_fixes_is_not_generated_yet_is_in_the_answer(root, weights):
    schema, pieces = record(kind=one_of("abc")), []
    messages = tuple(Message(role, "hi") for role in ("system", "user", "assistant", "user"))
    model = EmbeddedModel(weights)
    answer = await model.complete(Request("a", "b", "m", messages, schema, 0, 99, 3), pieces.append)
    assert (json.loads(answer.text), "".join(pieces)) == ({"kind": "abc"}, answer.text)
    assert answer.output_tokens < len('{"kind":"abc"}')


async def test_it_cannot_start_to_think(root):
    assert (await ask(root, max_tokens=40)).text.isalpha()


async def test_a_typed_control_token_stays_text(root):
    empty = (await ask(root, "")).input_tokens
    for mark in ("<|im_end|>", "[INST]"):
        assert (await ask(root, mark)).input_tokens - empty >= len(mark)
    assert (await ask(root, "<div>")).input_tokens - empty == len("<div>")


async def test_a_prompt_beyond_the_context_is_an_overflow(root):
    with pytest.raises(ContextOverflowError):
        await ask(root, system="long " * 300, **STEP)


async def test_a_cancelled_call_leaves_the_server_for_the_next(root):
    usual, before = await ask(root), servers()
    call = asyncio.create_task(ask(root, max_tokens=900, on_text=lambda _: call.cancel()))
    with pytest.raises(asyncio.CancelledError):
        await call
    assert (await ask(root), servers()) == (usual, before)


async def test_a_server_that_dies_is_reported_and_replaced(root):
    usual = await ask(root)
    (server,) = servers()
    server.suspend()
    asyncio.get_running_loop().call_later(0.2, server.kill)
    with pytest.raises((ModelError, ConfigError), match="RAM"):
        await ask(root)
    assert await ask(root) == usual


def test_the_server_is_private_and_ends_with_a_killed_parent(root):
    with asking_process(root) as parent:
        parent.stdout.readline()
        (server,) = psutil.Process(parent.pid).children()
        assert server.net_connections("inet") == []
        folder = Path(server.net_connections("unix")[0].laddr).parent
        assert folder.stat().st_mode & 0o077 == 0
        parent.kill()
        wait_until(lambda: not is_running(server))
    assert not folder.exists()


async def test_a_fixed_start_is_saved_alone_and_restored_by_a_later_server(root):
    usual = await ask(root, system=START, **STEP)
    (saved,) = cached(root)
    content, inode = saved.read_bytes(), saved.stat().st_ino
    end_servers()
    assert await ask(root, system=START, **STEP) == usual
    assert saved.stat().st_ino == inode
    # Damaged, it is made again: the same, whatever a user has said since.
    saved.write_bytes(content[:100])
    end_servers()
    await ask(root, "my secret", system=START)
    await ask(root, "my secret", system=START, **STEP)
    assert (cached(root), saved.stat().st_size) == ([saved], len(content))


async def test_saved_starts_are_bounded(root, monkeypatch):
    await ask(root, system=f"1 {START}", **STEP)
    (oldest,) = cached(root)
    monkeypatch.setattr("router.models.embedded.starts.MAX_BYTES", 2.5 * oldest.stat().st_size)
    for number in (2, 3):
        await ask(root, system=f"{number} {START}", **STEP)
    assert (len(cached(root)), oldest.exists()) == (2, False)


async def test_a_folder_of_safetensors_is_converted_once(root):
    write_files(root / "tiny", tiny_llama())
    await ask(root, model="local/tiny")
    (copy,) = cached(root)
    made = copy.stat().st_mtime_ns
    await ask(root, model="local/tiny")
    assert copy.stat().st_mtime_ns == made


async def test_a_folder_of_gguf_files_is_used_in_place(root, weights):
    others = {"t-Q8_0.gguf": b"no", "mmproj-Q4_K_M.gguf": b"no"}
    write_files(root / "tiny", {"tiny-model-Q4_K_M.gguf": weights.read_bytes(), **others})
    assert (await ask(root, model="local/tiny")).text
    assert cached(root) == []
    with pytest.raises(ConfigError, match=r"could not load .*t-Q8_0.gguf: \w"):
        await ask(root, model="local/tiny:q8_0")
    with pytest.raises(ConfigError, match=r"no Q2_K file.*t-Q8_0.gguf"):
        await ask(root, model="local/tiny:Q2_K")


async def test_a_missing_part_of_a_split_model_is_named(root):
    (root / "t-00002-of-00002.gguf").touch()
    with pytest.raises(ConfigError, match=r"no file .*t-00001-of-00002"):
        await ask(root, model="local/t-00002-of-00002.gguf")


async def test_downloaded_safetensors_are_not_kept_nor_needed_again(root, hub):
    hub.files = tiny_llama() | {"onnx/model.safetensors": b"no"}
    await ask(root, model="local/org/tiny")
    assert sorted(hub.fetched) == sorted(tiny_llama())
    assert [file.name for file in cached(root, "model*")] == ["model.gguf"]
    assert not list(root.parent.rglob("*.safetensors"))
    hub.requests = 0
    await ask(root, model="local/org/tiny")
    assert hub.requests == 0


async def test_weights_in_the_hubs_cache_are_used_and_kept(root, hub):
    repository = root.parent / "hub/models--org--tiny"
    write_files(repository / "snapshots" / COMMIT, tiny_llama())
    write_files(repository / "refs", {"main": COMMIT.encode()})
    await ask(root, model="local/org/tiny")
    assert (hub.requests, len(list(repository.rglob("*.safetensors")))) == (0, 1)


async def test_one_model_of_a_gguf_repository_is_fetched(root, hub, weights):
    split = [f"Q8_0/t-Q8_0-0000{number}-of-00002.gguf" for number in (1, 2)]
    hub.files = dict.fromkeys(["mmproj-Q4_K_M.gguf", "t-F16.gguf", *split], b"no")
    hub.files["tiny-model-Q4_K_M.gguf"] = weights.read_bytes()
    await ask(root, model="local/org/tiny")
    assert hub.fetched == ["tiny-model-Q4_K_M.gguf"]
    with pytest.raises(ConfigError, match=r"could not load .*00001-of"):
        await ask(root, model="local/org/tiny:q8_0")
    assert hub.fetched[1:] == split


async def test_weights_that_cannot_be_converted_are_not_fetched(root, hub):
    hub.files = tiny_llama() | {"config.json": b'{"architectures": ["Other"]}'}
    with pytest.raises(ConfigError, match=r"Other, cannot be converted.*GGUF"):
        await ask(root, model="local/org/tiny")
    assert hub.fetched == ["config.json"]


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_first_run_leaves_nothing(root, hub, ending):
    hub.files, hub.stalls = tiny_llama(), True
    with asking_process(root, "local/org/tiny") as parent:
        assert hub.stalled.wait(30)
        (child,) = psutil.Process(parent.pid).children()
        parent.send_signal(ending)
        wait_until(lambda: not is_running(child) and parent.poll() is not None)
    assert not list(root.parent.rglob("*.partial*"))
    assert cached(root, "config.json") == cached(root, "model*") == []


@pytest.mark.parametrize("name", ["model.safetensors", "model.gguf"])
async def test_too_little_ram_says_what_to_do(root, name):
    write_files(root / "huge", {name: b""})
    os.truncate(root / "huge" / name, 2**42)
    with pytest.raises(ConfigError, match=r"GB of RAM.*--model"):
        await ask(root, model="local/huge")
    shutil.rmtree(root / "huge")
