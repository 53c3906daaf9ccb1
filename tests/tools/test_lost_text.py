"""No op destroys text for good, or text that its turn has not seen."""

import asyncio
import json
import os
import random
from contextlib import suppress

import pytest

from router.errors import InputError
from router.testing import Sandbox, ScriptedModel, act, delay, op, reply
from tests.support import cli, printed, send_anew

WORKSPACE = ".reyn/agents/default/workspace"


@pytest.fixture
def reyn(monkeypatch):
    """A sandbox outside /dev, where an ordinary project could have no workspace of its own."""
    monkeypatch.setattr("router.testing.sandbox._IN_MEMORY", None)
    with Sandbox() as sandbox:
        yield sandbox


def run(reyn, *steps):
    """The results of a turn that takes each list of ops as a step."""
    left = iter(steps)

    def model(request):
        step = next(left, None)
        return step(request) if callable(step) else act(*step) if step else reply()

    return send_anew(reyn.root, "go", ScriptedModel(model)).op_results


def write(path, content):
    return op("write", path, content=content)


def restore(reyn, *arguments):
    return printed(reyn, "workspace", "restore", *arguments)


def kept(reyn, path):
    with suppress(InputError):
        return [v["start"] for v in json.loads(restore(reyn, path, "--list", "--json"))]
    return []


def meanwhile(reyn, text, *ops):
    """A step that is decided while somebody else writes todo.md."""

    def step(request):
        (reyn.root / WORKSPACE / "todo.md").write_text(text)
        return act(*ops)

    return step


def test_two_conversations_that_write_one_file_back_keep_both_lines(reyn):
    def model(request):
        item = "eggs" if "add eggs" in str(request.messages) else "tea"
        calls[item] += 1
        if calls[item] % 2:
            return reply() if item in todo.read_text() else act(op("read", "todo.md"))
        return delay(0.02, act(write("todo.md", f"{todo.read_text()}{item}\n")))

    async def both():
        return await asyncio.gather(*(reyn.asend(f"add {x}", conversation=x) for x in calls))

    calls, todo = {"eggs": 0, "tea": 0}, reyn.root / WORKSPACE / "todo.md"
    reyn.file("todo.md", "milk\n")
    reyn.script(model)
    results = [r for turn in asyncio.run(both()) for r in turn.op_results]
    assert ["has changed" in r.content for r in results if not r.ok] == [True]
    assert sorted(todo.read_text().split()) == ["eggs", "milk", "tea"]


@pytest.mark.parametrize("before", ["milk\n", None])
def test_a_file_changed_or_made_since_it_was_read_is_not_written(reyn, before):
    reyn.file("todo.md" if before else "other.md", before or "")
    results = run(reyn, [op("read", "todo.md")], meanwhile(reyn, "tea", write("./todo.md", "x")))
    assert "has changed" in results[-1].content
    assert reyn.files()["todo.md"] == "tea"


def test_a_read_beside_the_write_does_not_count_as_seeing_the_change(reyn):
    reyn.file("todo.md", "milk")
    hasty = meanwhile(reyn, "milk tea", op("read", "todo.md"), write("todo.md", "milk eggs"))
    results = run(reyn, [op("read", "todo.md")], hasty, [write("todo.md", "milk tea eggs")])
    assert [r.status for r in results] == ["ok", "ok", "error", "ok"]
    assert kept(reyn, "todo.md") == ["milk tea"]


@pytest.mark.parametrize(
    ("content", "reading", "said"),
    [
        ("a\nb\nc\n", {"limit": 2}, "only a part"),
        ("a\nb\nc\n", {"offset": 1}, "only a part"),
        ("a\nb\nc\n", {"offset": 9}, "only a part"),
        ("a line\n" * 9000, {}, "only a part"),
        ("x" * 60_000, {}, "only a part"),
        (b"\xff\xfe\x00", {}, "could not be read"),
        ("x" * 10_000_001, {}, "larger than"),
    ],
    ids=range(7),
)
def test_a_write_after_a_partial_or_failed_read_fails(reyn, content, reading, said):
    reyn.file("a.md", content)
    stored = (file := reyn.root / WORKSPACE / "a.md").read_bytes()
    assert said in run(reyn, [op("read", "a.md", **reading)], [write("a.md", "new")])[-1].content
    assert file.read_bytes() == stored


def test_a_file_read_in_pages_or_changed_by_the_turn_itself_may_be_written(reyn):
    reyn.file("a.md", "a\nb\nc\n")
    first, rest = op("read", "a.md", limit=2), op("read", "a.md", offset=2)
    changes = [op("append", "a.md", content="d"), write("a.md", "e"), write("a.md", "f")]
    assert all(r.ok for r in run(reyn, [first], [rest], changes))
    assert run(reyn, [op("read", "new.md")], [write("new.md", "x")])[-1].ok


def test_a_write_over_an_unread_note_is_shown_as_replaced_and_can_be_undone(live, server):
    live.file("note.md", "the old text")
    server.answer(reply(ops=[write("note.md", "new"), write("fresh.md", "new")]))
    shown = cli(live.root, "chat", "-m", "go").stderr
    assert "replaced note.md" in shown
    assert "wrote fresh.md" in shown
    assert restore(live, "note.md") == "Restored note.md: the old text\n"
    assert live.files()["note.md"] == "the old text"
    assert kept(live, "note.md") == ["new", "the old text"]


def test_a_deleted_file_comes_back_byte_for_byte_even_if_its_folder_is_gone(reyn):
    reyn.agent("b")
    reyn.file("img/é.png", data := b"\x89PNG\r\n\x00\xff", agent="b")
    reyn.script(b=[reply(ops=[op("delete", "img/é.png")])])
    reyn.send("go", "b")
    (folder := reyn.root / ".reyn/agents/b/workspace/img").rmdir()
    with pytest.raises(InputError, match="--agent"):
        restore(reyn, "img/é.png")
    with pytest.raises(InputError, match="no such version"):
        restore(reyn, "img/é.png", "--agent", "b", "--version", 2)
    restore(reyn, "img/é.png", "--agent", "b")
    assert (folder / "é.png").read_bytes() == data


def test_a_relocated_workspace_keeps_versions_where_no_op_reaches_them(reyn):
    reyn.settings(risk_profiles={"free": {"level": "full"}})
    reyn.agent("default", risk_profile="free", workspace={"path": "code"})
    reyn.write("code/a.py", "one")
    run(reyn, [op("edit", "a.py", old_string="one", new_string="two")])
    (version,) = reyn.root.glob(".reyn/.versions/*/*")
    results = run(reyn, [op("read", str(version)), op("delete", str(version))])
    assert [r.status for r in results] == ["denied", "denied"]
    restore(reyn, "a.py")
    assert [(file.name, file.read_text()) for file in reyn.root.glob("code/*")] == [("a.py", "one")]


def test_versions_are_bounded_in_number_and_in_size(reyn, monkeypatch):
    run(reyn, [write("a.md", f"text {n:02}") for n in range(25)])
    assert kept(reyn, "a.md") == [f"text {n:02}" for n in range(23, 3, -1)]
    restore(reyn, "a.md", "--version", 20)
    assert reyn.files() == {"a.md": "text 04"}
    monkeypatch.setattr("router.storage.versions.MAX_BYTES", 15)
    run(reyn, [op("delete", "a.md")])
    assert kept(reyn, "a.md") == ["text 04", "text 24"]


def test_writes_that_fail_push_no_version_out(reyn, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    run(reyn, [write("a.md", "first"), write("a.md", "second")])
    with monkeypatch.context() as patch:
        patch.setattr("router.storage.files.replace", full)
        assert not any(r.ok for r in run(reyn, [write("a.md", f"{n}") for n in range(25)]))
    assert kept(reyn, "a.md") == ["second", "first"]


@pytest.mark.parametrize("target", ["archive", "archive/", "b.md/a.md", "../../../../REYN.md", "."])
@pytest.mark.parametrize("source", ["a.md", "archive/old.md"])
def test_a_move_whose_write_fails_deletes_nothing(reyn, source, target):
    for path in ("a.md", "b.md", "archive/old.md"):
        reyn.file(path, path)
    before = reyn.files()
    assert not any(r.ok for r in run(reyn, [op("delete", source), write(target, source)]))
    assert reyn.files() == before


class Crash(BaseException):
    pass


class Fuse:
    """Lets some calls to the file system pass. After that none does, as in a dead process."""

    def __init__(self, patch, left):
        self.left = left
        for name in ("replace", "link", "unlink", "write"):
            patch.setattr(os, name, self.around(getattr(os, name)))

    def around(self, call):
        def counted(*arguments, **options):
            self.left -= 1
            if self.left < 0:
                raise Crash
            return call(*arguments, **options)

        return counted


@pytest.mark.parametrize("seed", range(25))
def test_no_sequence_of_ops_and_crashes_loses_acknowledged_text(seed, monkeypatch):
    chance = random.Random(seed)
    paths = [f"{WORKSPACE}/a.md", f"{WORKSPACE}/sub/b.md", ".reyn/memory/user_c.md"]
    acknowledged = {path: [] for path in paths}

    def any_op(text):
        name, path = chance.choice(["write", "write", "append", "delete"]), chance.choice(paths)
        return op(name, path) if name == "delete" else op(name, path, content=text)

    def hear(event):
        if event.type == "tool_executed" and (done := event.typed()).status == "ok":
            same = (o for o in ops if (o["op"], o["path"]) == (done.op, done.path))
            acknowledged[done.path] += filter(None, [next(same).get("content")])

    with Sandbox() as reyn:
        reyn.script(lambda request: act(*ops) if request.phase == "classify" else reply())
        # Too few for any file to pass its 20 versions.
        for turn in range(10):
            drawn = (any_op(f"<{turn}.{n}>") for n in range(2))
            ops = list({(o["op"], o["path"]): o for o in drawn}.values())
            reyn.write("restart", "")  # The next turn opens the project anew.
            with monkeypatch.context() as patch, suppress(Crash):
                Fuse(patch, chance.randrange(25))
                reyn.send("go", on_event=hear)
        assert any(acknowledged.values())
        for path, texts in acknowledged.items():
            assert [text for text in texts if text not in all_texts(reyn, path)] == []


def all_texts(reyn, path):
    """What the file holds, and what the command that restores it lists."""
    now = file.read_text() if (file := reyn.root / path).exists() else ""
    if path.startswith(WORKSPACE):
        return now + str(kept(reyn, path))
    with suppress(InputError):
        return now + printed(reyn, "memory", "restore", file.stem, "--list", "--json")
    return now
