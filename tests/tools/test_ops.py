import os
import stat

import pytest

from router.testing import act, op, reply

WORKSPACE = ".reyn/agents/default/workspace"


def run(reyn, *ops):
    reyn.script(act(*ops), reply())
    return reyn.send("do it").op_results


def test_write_edit_read_glob_delete(reyn):
    results = run(
        reyn,
        op("write", "notes/a.txt", content="one\ntwo\nthree\n"),
        op("edit", "notes/a.txt", old_string="two", new_string="2"),
        op("read", "notes/a.txt", offset=1, limit=1),
        op("glob", "**/*.txt"),
        op("read", "notes"),
        op("delete", "notes/a.txt"),
        op("read", "notes/a.txt"),
    )
    assert [result.status for result in results] == ["ok"] * 6 + ["not_found"]
    assert [result.content for result in results[2:5]] == ["2\n", "notes/a.txt\n", "notes/a.txt\n"]
    assert results[2].next_offset == 2


def test_an_edit_keeps_line_ends_and_mode(reyn):
    reyn.file("run.sh", b"a\r\nb\r\nc\r\n")
    file = reyn.root / WORKSPACE / "run.sh"
    file.chmod(0o700)
    run(reyn, op("edit", "run.sh", old_string="a\nb", new_string="x\ny"))
    assert file.read_bytes() == b"x\r\ny\r\nc\r\n"
    assert stat.S_IMODE(file.stat().st_mode) == 0o700


@pytest.mark.parametrize(
    ("bad", "reason"),
    [
        (op("edit", "twice.txt", old_string="a", new_string="b"), "occurs 2 times"),
        (op("read", "binary"), "not UTF-8"),
        (op("read", "pipe"), "not a regular file"),
        (op("read", "a\0b"), "null"),
        (op("write", "", content="x"), "folder"),
        (op("write", "twice.txt/below", content="x"), "directory"),
        (op("write", "n" * 300, content="x"), "too long"),
        (op("regenerate_index", "."), "output_path"),
    ],
)
def test_a_bad_op_is_an_error_that_says_why(reyn, bad, reason):
    reyn.file("twice.txt", "aa")
    reyn.file("binary", b"\xff\xfe")
    os.mkfifo(reyn.root / WORKSPACE / "pipe")
    (result,) = run(reyn, bad)
    assert result.status == "error"
    assert reason in result.content
    assert reyn.files()["twice.txt"] == "aa"


@pytest.mark.parametrize("order", [1, -1])
def test_a_move_whose_write_fails_keeps_the_original(reyn, order):
    reyn.file("a.txt", "only copy")
    run(reyn, *[op("write", "../b.txt", content="only copy"), op("delete", "a.txt")][::order])
    assert reyn.files() == {"a.txt": "only copy"}


def test_deleting_a_link_keeps_its_target(reyn):
    reyn.file("target.txt", "x")
    target = reyn.root / WORKSPACE / "target.txt"
    (link := target.with_name("link.txt")).symlink_to(target)
    run(reyn, op("delete", "link.txt"))
    assert (target.exists(), link.is_symlink()) == (True, False)


def test_a_long_file_is_read_in_pages(reyn):
    reyn.settings(chat={"result_tokens": 100})
    reyn.file("long.txt", "".join(f"line {n}\n" for n in range(1000)))
    (first,) = run(reyn, op("read", "long.txt"))
    assert f"offset {first.next_offset}" in reyn.requests[1].messages[-1].content
    (second,) = run(reyn, op("read", "long.txt", offset=first.next_offset))
    assert reyn.files()["long.txt"].startswith(first.content + second.content)


def test_regenerate_index_lists_any_folder_by_plain_substitution(reyn):
    reyn.file("posts/b.md", "---\ntitle: Two: {slug}\ncontent: x\n---\n")
    reyn.file("posts/a.md", "---\ntitle: One\n---\n")
    reyn.file("posts/deep/c.md", "---\ntitle: Deep\n---\n")
    template = "{slug}: {title} {title.__class__} {{ 7*7 }}"
    index = op("regenerate_index", "posts", output_path="posts/INDEX.md", entry_template=template)
    run(reyn, {**index, "header": "# Posts\n\n"}, {**index, "header": "# Posts\n\n"})
    assert reyn.files()["posts/INDEX.md"] == (
        "# Posts\n\na: One {title.__class__} {{ 7*7 }}\n"
        "b: Two: {slug} {title.__class__} {{ 7*7 }}\n"
    )


def test_a_line_longer_than_the_budget_is_marked_as_cut(reyn):
    reyn.file("wide.txt", "x" * 30_000)
    (result,) = run(reyn, op("read", "wide.txt"))
    assert (result.cut, result.next_offset) == (True, None)
    assert "cut short" in reyn.requests[1].messages[-1].content


def test_a_redacted_secret_is_not_written_over_the_real_one(reyn):
    reyn.write(".env", "MY_KEY=abcdefgh12345")
    reyn.file("conf", "k=abcdefgh12345\nn=1")
    (shown,) = run(reyn, op("read", "conf"))
    edit = op("edit", "conf", old_string="n=1", new_string="n=2")
    results = run(reyn, op("write", "conf", content=shown.content), edit)
    assert [result.status for result in results] == ["denied", "ok"]
    assert reyn.files()["conf"] == "k=abcdefgh12345\nn=2"


def test_append_makes_a_file_adds_to_its_end_and_keeps_its_line_ends(reyn):
    reyn.file("dos.txt", b"a\r\n")
    ops = [op("append", name, content="b\n") for name in ("new.txt", "new.txt", "dos.txt", "../x")]
    reyn.script(act(*ops), "OK")
    assert [r.status for r in reyn.send("go").op_results] == ["ok", "ok", "ok", "denied"]
    assert reyn.files() == {"new.txt": "b\nb\n", "dos.txt": "a\r\nb\r\n"}
    assert " append (" in reyn.requests[0].prompt
