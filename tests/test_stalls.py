"""What one request does or waits for holds up no other. benchmarks/stalls.py has the times."""

import asyncio
import fcntl
import itertools
import json
import os
import socket
import threading
from contextlib import contextmanager
from glob import glob

import pytest
from hypothesis import given
from hypothesis import strategies as st

from router import Project
from router.errors import ConfigError
from router.storage import documents
from router.testing import ScriptedModel, act, op, recall, remember, reply
from tests.daemon.conftest import TOKENS, Daemon
from tests.daemon.test_http import CHANNELS, Api
from tests.support import cli, invoke, printed, write_entry

WORKSPACE = ".reyn/agents/default/workspace"


@contextmanager
def held(path):
    with open(path, "a") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


def by_last_word(**decisions):
    """A model that answers a message by its last word, and replies to all else."""
    return ScriptedModel(lambda r: decisions.get(r.messages[-1].content.split()[-1], reply()))


@pytest.mark.parametrize("lock", ["memory/.lock", "agents/default/history.jsonl"])
async def test_a_turn_that_waits_for_a_lock_holds_up_no_other_and_then_goes_on(reyn, lock):
    write_entry(reyn, "user_a", "A", "a fact")
    model = by_last_word(save=remember("Pet", "a cat"))
    async with Project.open(reyn.root, model=model) as project, asyncio.timeout(20):
        with held(reyn.root / ".reyn" / lock):
            waiting = asyncio.create_task(project.session().send("save"))
            for _ in range(20):
                assert (await project.session(conversation="other").send("hi")).ok
                await asyncio.sleep(0.002)
            assert not waiting.done()
        assert (await waiting).ok
    assert "a fact" in model.requests[-1].prompt
    assert reyn.memory() == {"A": "a fact", "Pet": "a cat"}


async def test_waiting_for_a_lock_can_be_cancelled(reyn):
    write_entry(reyn, "user_a", "A", "a fact")
    async with Project.open(reyn.root, model=ScriptedModel(remember("Pet", "a cat"))) as project:
        with held(reyn.root / ".reyn/memory/.lock"), pytest.raises(TimeoutError):
            await asyncio.wait_for(project.session().send("save"), 0.1)
    assert reyn.memory() == {"A": "a fact"}


async def test_no_turn_waits_for_a_lock_on_the_logs(reyn):
    async with Project.open(reyn.root, model=by_last_word()) as project, asyncio.timeout(20):
        await project.session().send("one")
        (events,), (spend,) = (reyn.root.glob(f".reyn/{x}/**/*.jsonl") for x in ("events", "spend"))
        with held(events), held(spend):
            assert (await project.session().send("two")).ok


@pytest.fixture
def slow_disk(monkeypatch):
    """Reading a file with `slow` in its name sets `reached`, and then waits for `released`."""
    reached, released, read = threading.Event(), threading.Event(), documents.read

    def waiting(path, *limit):
        if "slow" in path.name:
            reached.set()
            assert released.wait(10), "the read held up the event loop"
        return read(path, *limit)

    monkeypatch.setattr(documents, "read", waiting)
    yield reached, released
    released.set()


async def test_indexing_documents_holds_up_no_other_turn(reyn, slow_disk):
    reached, released = slow_disk
    reyn.settings(docs=["docs"])
    reyn.write("docs/slow.md", "Otters swim")
    model = by_last_word(search=act(recall("otters", "docs")), save=remember("Pet", "a cat"))
    async with Project.open(reyn.root, model=model) as project:
        searches = [project.session(conversation=f"c{n}").send("search") for n in range(100)]
        searching = asyncio.gather(*searches)
        await asyncio.to_thread(reached.wait)
        assert (await project.session().send("save")).ok
        released.set()
        assert all("Otters swim" in r.op_results[0].content for r in await searching)


async def test_turns_go_on_while_an_import_is_read_and_then_see_it(reyn, slow_disk):
    reached, released = slow_disk
    write_entry(reyn, "user_a", "A", "an old fact")
    model = by_last_word()
    async with Project.open(reyn.root, model=model) as project, asyncio.timeout(20):
        await project.session().send("hi")
        for number in range(150):
            write_entry(reyn, f"project_slow{number}", f"N{number}", "imported")
        await project.session().send("hi")
        await asyncio.to_thread(reached.wait)
        await project.session().send("hi")
        assert "an old fact" in model.requests[-1].prompt
        released.set()
        while "imported" not in model.requests[-1].prompt:
            await asyncio.sleep(0.01)
            await project.session().send("hi")


async def test_the_first_turn_after_a_quiet_second_sees_a_bulk_change_whole(reyn):
    model = by_last_word()
    async with Project.open(reyn.root, model=model) as project:
        await project.session().send("hi")
        for number in range(150):
            write_entry(reyn, f"project_{number}", f"N{number}", "imported")
        await asyncio.sleep(1.05)
        await project.session().send("hi")
    assert "imported" in model.requests[-1].prompt


async def test_concurrent_edits_of_one_file_all_land(reyn):
    reyn.file("a.txt", "".join(f"[{n}]" for n in range(30)))
    edits = {f"e{n}": op("edit", "a.txt", old_string=f"[{n}]", new_string="x") for n in range(30)}
    model = by_last_word(**{word: reply(ops=[edit]) for word, edit in edits.items()})
    async with Project.open(reyn.root, model=model) as project:
        await asyncio.gather(*(project.session(conversation=word).send(word) for word in edits))
    assert reyn.files() == {"a.txt": "x" * 30}


async def test_a_write_that_is_under_way_at_a_cancellation_is_finished_and_logged(
    reyn, monkeypatch
):
    reached, released, sync = threading.Event(), threading.Event(), os.fsync
    model = ScriptedModel(reply(ops=[op("write", name, content="x") for name in "ab"]))
    async with Project.open(reyn.root, model=model) as project:
        monkeypatch.setattr(os, "fsync", lambda fd: (reached.set(), released.wait(10), sync(fd)))
        turn = asyncio.create_task(project.session().send("go"))
        await asyncio.to_thread(reached.wait)
        turn.cancel()
        await asyncio.sleep(0.01)
        released.set()
        with pytest.raises(asyncio.CancelledError):
            await turn
    assert list(reyn.files()) == [event["path"] for event in reyn.events("tool_executed")] == ["a"]


def globbed(reyn, pattern):
    reyn.script(act(op("glob", pattern)), "OK")
    return reyn.send("go", conversation=os.urandom(4).hex()).op_results[0]


@pytest.mark.parametrize("pattern", ["**/" * 14 + "*.md", "**/*.md", "**/*/" * 3 + "**/a.md"])
def test_a_glob_ends_whatever_its_stars_and_the_links(reyn, pattern):
    reyn.file(deep := "d/" * 20 + "a.md", "x")
    for name in ("one", "two"):
        (reyn.root / WORKSPACE / name).symlink_to(".")
    assert globbed(reyn, pattern).content == f"{deep}\n"


def test_a_glob_through_links_that_multiply_is_refused(reyn, monkeypatch):
    monkeypatch.setattr("router.storage.globbing.MAX_EXAMINED", 2000)
    for level, name in itertools.product(range(30), "ab"):
        reyn.file(f"{level}/file", "")
        (reyn.root / WORKSPACE / f"{level}/{name}").symlink_to(f"../{level + 1}")
    result = globbed(reyn, "0/**/*.md")
    assert (result.status, "narrow it" in result.content) == ("error", True)


@given(st.lists(st.sampled_from(["*", "**", "?", "a", "b*", ".*", "[ab]"]), min_size=1, max_size=4))
def test_a_glob_finds_the_files_that_pythons_does(reyn, parts):
    names = ["a/a/a", "a/b.md", "a/.h/a", "b/a/b/c", "bb", ".x"]
    for name in names:
        reyn.file(name, "")
    pattern = "/".join([*parts, "*"])
    expected = set(glob(pattern, root_dir=reyn.root / WORKSPACE, recursive=True))
    assert set(globbed(reyn, pattern).content.split()) == expected


def aliases(levels, merge=False):
    lines = ["a0: &a0 {k: v}"]
    for n in range(1, levels):
        items = ",".join([f"*a{n - 1}"] * 9)
        lines.append(f"a{n}: &a{n} " + (f"{{<<: [{items}]}}" if merge else f"[{items}]"))
    return "\n".join(lines)


@pytest.mark.parametrize("text", [aliases(12), aliases(12, merge=True), "a: &a [*a]"])
def test_aliases_that_explode_are_refused(reyn, text):
    reyn.write("reyn.yaml", text)
    with pytest.raises(ConfigError, match="aliases expand"):
        Project.open(reyn.root)


def test_an_entry_whose_aliases_explode_is_passed_over(reyn, caplog):
    nested = "\n".join(f"  - {line.partition(' ')[2]}" for line in aliases(12).split("\n"))
    reyn.write(".reyn/memory/user_bomb.md", f"---\nx:\n{nested}\n---\n")
    assert (reyn.memory(), "aliases expand" in caplog.text) == ({}, True)


def test_ordinary_aliases_work(reyn):
    reyn.write("reyn.yaml", "model: b\nmodels: {a: &a {model: x/y}, b: {<<: *a, max_tokens: 9}}")
    assert json.loads(printed(reyn, "prompts", "show", "--json"))["model"] == "x/y"


def test_a_regular_expression_that_would_never_end_is_stopped(reyn, monkeypatch):
    monkeypatch.setattr("router.cli.commands.memory.MAX_SEARCH_SECONDS", 0.2)
    write_entry(reyn, "user_a", "A", "a" * 60 + "!")
    assert cli(reyn.root, "memory", "search", r"(\w+\s?)+$").stdout == "user_a: A\n"
    _, failure = invoke("--project", reyn.root, "memory", "search", "(a|aa)+$")
    assert "the search passed" in str(failure)


@pytest.mark.parametrize(("sent", "counted"), [("70", 70), (70.0, 70), ("many", 0), (-5, 0)])
def test_a_count_of_tokens_in_any_form_is_charged(live, server, sent, counted):
    choices = [{"message": {"content": json.dumps(reply())}}]
    usage = {"prompt_tokens": sent, "completion_tokens": sent}
    server.answer(lambda handler: handler.json(200, {"choices": choices, "usage": usage}))
    assert live.send("hi").usage.input_tokens == counted
    (row,) = json.loads(printed(live, "cost", "--json"))
    assert row["input_tokens"] == counted if counted else row["input_tokens"] > 100


@pytest.mark.parametrize("sent", [b"", b"POST /v1/chat"])
def test_a_connection_that_sends_no_request_is_closed(live, sent):
    live.settings(channels=CHANNELS)
    live.write(".env", "".join(f"{name.upper()}={token}\n" for name, token in TOKENS.items()))
    program = (
        "import router.daemon.channels.http.channel as h; h.IDLE_SECONDS = 0.2;"
        " import router.__main__"
    )
    daemon = Daemon(live.root, ("-c", program))
    try:
        with socket.create_connection(("127.0.0.1", Api(daemon).port), timeout=10) as connection:
            connection.sendall(sent)
            assert connection.recv(1) == b""
    finally:
        daemon.process.kill()
        daemon.process.wait()
