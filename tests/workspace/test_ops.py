import os

import pytest

from router.testing import act, op, reply

WORKSPACE = ".reyn/agents/default/workspace"


async def run(site, *ops):
    return (await site.send("do it", act(*ops), reply())).op_results


async def test_write_edit_read_glob_delete(site):
    results = await run(
        site,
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


async def test_an_edit_keeps_line_ends_and_mode(site):
    file = site.write(f"{WORKSPACE}/run.sh", b"a\r\nb\r\nc\r\n")
    file.chmod(0o700)
    await run(site, op("edit", "run.sh", old_string="a\nb", new_string="x\ny"))
    assert file.read_bytes() == b"x\r\ny\r\nc\r\n"
    assert os.access(file, os.X_OK)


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
async def test_a_bad_op_is_an_error_that_says_why(site, bad, reason):
    site.write(f"{WORKSPACE}/twice.txt", "aa")
    site.write(f"{WORKSPACE}/binary", b"\xff\xfe")
    os.mkfifo(site.root / WORKSPACE / "pipe")
    (result,) = await run(site, bad)
    assert result.status == "error"
    assert reason in result.content
    assert site.read(f"{WORKSPACE}/twice.txt") == "aa"


@pytest.mark.parametrize("order", [1, -1])
async def test_a_move_whose_write_fails_keeps_the_original(site, order):
    file = site.write(f"{WORKSPACE}/a.txt", "only copy")
    await run(site, *[op("write", "../b.txt", content="only copy"), op("delete", "a.txt")][::order])
    assert file.exists()


async def test_deleting_a_link_keeps_its_target(site):
    target = site.write(f"{WORKSPACE}/target.txt", "x")
    (link := target.with_name("link.txt")).symlink_to(target)
    await run(site, op("delete", "link.txt"))
    assert (target.exists(), link.is_symlink()) == (True, False)


async def test_a_long_file_is_read_in_pages(site):
    site.settings(chat={"result_tokens": 100})
    site.write(f"{WORKSPACE}/long.txt", "".join(f"line {n}\n" for n in range(1000)))
    (first,) = await run(site, op("read", "long.txt"))
    assert f"offset {first.next_offset}" in site.model.requests[1].messages[-1].content
    (second,) = await run(site, op("read", "long.txt", offset=first.next_offset))
    assert site.read(f"{WORKSPACE}/long.txt").startswith(first.content + second.content)


async def test_regenerate_index_lists_any_folder_by_plain_substitution(site):
    site.write(f"{WORKSPACE}/posts/b.md", "---\ntitle: Two: {slug}\ncontent: x\n---\n")
    site.write(f"{WORKSPACE}/posts/a.md", "---\ntitle: One\n---\n")
    site.write(f"{WORKSPACE}/posts/deep/c.md", "---\ntitle: Deep\n---\n")
    template = "{slug}: {title} {title.__class__} {{ 7*7 }}"
    index = op("regenerate_index", "posts", output_path="posts/INDEX.md", entry_template=template)
    await run(site, {**index, "header": "# Posts\n\n"}, {**index, "header": "# Posts\n\n"})
    assert site.read(f"{WORKSPACE}/posts/INDEX.md") == (
        "# Posts\n\na: One {title.__class__} {{ 7*7 }}\n"
        "b: Two: {slug} {title.__class__} {{ 7*7 }}\n"
    )


async def test_a_line_longer_than_the_budget_is_marked_as_cut(site):
    site.write(f"{WORKSPACE}/wide.txt", "x" * 30_000)
    (result,) = await run(site, op("read", "wide.txt"))
    assert (result.cut, result.next_offset) == (True, None)
    assert "cut short" in site.model.requests[1].messages[-1].content


async def test_a_redacted_secret_is_not_written_over_the_real_one(site):
    site.write(".env", "MY_KEY=abcdefgh12345")
    site.write(f"{WORKSPACE}/conf", "k=abcdefgh12345\nn=1")
    (read,) = await run(site, op("read", "conf"))
    edit = op("edit", "conf", old_string="n=1", new_string="n=2")
    results = await run(site, op("write", "conf", content=read.content), edit)
    assert [result.status for result in results] == ["denied", "ok"]
    assert site.read(f"{WORKSPACE}/conf") == "k=abcdefgh12345\nn=2"
