import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from router.testing import Sandbox, act, op, remember, reply
from tests.support import CHECKOUT, json_lines, read, write_entry, write_phase

INDEX = ".reyn/memory/MEMORY.md"
ENTRY = "---\nname: Role\ndescription: backend engineer\ntype: user\n---\n\nWrites Go all day.\n"


@pytest.mark.parametrize("folder", [".reyn/memory", ".reyn/agents/default/memory"])
def test_a_raw_write_and_index_show_in_the_next_turn_and_the_body_can_be_read(reyn, folder):
    index = op(
        "regenerate_index",
        folder,
        output_path=f"{folder}/MEMORY.md",
        entry_template="- [{name}]({slug}.md) — {description}",
        header="# Memory Index\n\n",
    )
    saving = reply("Saved.", ops=[op("write", f"{folder}/user_role.md", content=ENTRY), index])
    reyn.script(saving)
    assert reyn.send("I am a backend engineer").usage.model_calls == 1
    line = "- [Role](user_role.md) — backend engineer"
    assert read(reyn, f"{folder}/MEMORY.md") == f"# Memory Index\n\n{line}\n"

    reyn.script(act(op("read", f"{folder}/user_role.md")), reply("Go"))
    reyn.send("my job?")
    _, classify, acting = reyn.requests
    shared, own = (line, "(empty)") if folder == ".reyn/memory" else ("(empty)", line)
    merged = f"# Memory Index (shared)\n\n{shared}\n\n# Memory Index (agent: default)\n\n{own}\n"
    assert merged in classify.prompt
    assert (acting.phase, "Writes Go all day." in acting.messages[-1].content) == ("act", True)


def test_remember_is_one_call_lowered_to_a_write_and_an_index(reyn):
    reyn.script(remember("Role", "backend engineer", body="Writes Go all day."))
    result = reyn.send("hi")
    assert result.usage.model_calls == 1
    assert [r.op for r in result.op_results] == ["write", "regenerate_index"]
    dated = ENTRY.replace("type: user\n", f"type: user\nsaved: '{reyn.today}'\n")
    assert read(reyn, ".reyn/memory/user_role.md") == dated


def test_remember_needs_no_more_than_write(reyn):
    write_phase(
        reyn,
        "classify",
        allowed_ops=["write"],
        permissions={"file.write": [{"path": ".reyn/memory"}]},
    )
    reyn.script(remember("Pet", "a cat"))
    assert reyn.send("hi").ok


def test_an_agents_layer_is_its_own(reyn):
    reyn.agent("other")
    reyn.script(remember("Mine", "private fact", layer="agent"))
    reyn.send("hi")
    reyn.script(remember("Ours", "common fact"))
    reyn.send("hi")
    reyn.script(reply())
    reyn.send("hi", agent="other")
    prompt = reyn.requests[-1].prompt
    assert ("common fact" in prompt, "private fact" in prompt) == (True, False)


def test_the_same_name_updates_and_says_what_it_replaced(reyn):
    reyn.script(remember("Standup", "Standup is at 9"))
    reyn.send("9")
    reyn.script(remember("standup", "Standup is at 10", type="project"))
    result = reyn.send("10")
    assert result.op_results[0].memory.replaced == "Standup is at 9"
    assert (
        read(reyn, INDEX) == "# Memory Index\n\n- [standup](user_standup.md) — Standup is at 10\n"
    )
    assert "at 9" in read(reyn, ".reyn/memory/.versions/user_standup/00000001.md")


def test_a_different_name_never_overwrites(reyn):
    names = ["C", "C++", "C#", "../../x", "会議", "😀", "MEMORY", "長" * 300]
    for name in names:
        reyn.script(remember(name, f"about {name}"))
        assert reyn.send("hi").ok
    assert len(read(reyn, INDEX).splitlines()) == 2 + len(names)


@pytest.mark.parametrize(
    "index",
    [
        [],
        [op("regenerate_index", ".reyn/memory", output_path="x.md", entry_template="{nope}")],
        [op("regenerate_index", ".reyn/memory/MEMORY.md")],
    ],
)
def test_the_index_is_right_whether_the_op_is_omitted_or_mistyped(reyn, index):
    write = op("write", ".reyn/memory/user_role.md", content=ENTRY)
    reyn.script(reply(ops=[write, *index]))
    assert reyn.send("hi").ok
    assert read(reyn, INDEX) == "# Memory Index\n\n- [Role](user_role.md) — backend engineer\n"
    reyn.script(reply(ops=[op("delete", ".reyn/memory/user_role.md")]))
    reyn.send("forget it")
    assert read(reyn, INDEX) == "# Memory Index\n\n"


@pytest.mark.parametrize(
    ("name", "status"),
    [("MEMORY.md", "denied"), ("memory.md", "denied"), ("a.txt", "error"), (".x/a.md", "denied")],
)
def test_only_entries_can_be_written_in_a_layer(reyn, name, status):
    reyn.script(act(op("write", f".reyn/memory/{name}", content="x")), reply())
    result = reyn.send("hi")
    assert result.op_results[0].status == status


@pytest.mark.parametrize(
    ("typed", "line"),
    [
        ("\ufeff---\r\nname: A\r\ndescription: b\r\n---\r\n", "[A](x.md) — b"),
        ("---\nname: No\ndescription: Deadline: Friday\n---\n", "[No](x.md) — Deadline: Friday"),
        ("---\nname: 007\ndescription: uses #ops daily\n---\n", "[007](x.md) — uses #ops daily"),
        ("---\nName: A\ndescription: |\n  one\n  two\n---\n", "[A](x.md) — one two"),
        ("---\nname: A\ndescription: one: 1\n  two\n---\n", "[A](x.md) — one: 1 two"),
        ('---\nname: [wip]\ndescription: "Big" deal\n---\n', '[[wip]](x.md) — "Big" deal'),
        ("---\nname: A\ncontent: 12:30\n---\nFirst\nSecond", "[A](x.md) — First"),
        ("---\nname: A\ndescription:\u00a0pasted\n---\n", "[A](x.md) — pasted"),
        ("\n# Likes tea\nand cake", "[x](x.md) — Likes tea"),
    ],
)
def test_an_entry_typed_by_hand_is_indexed_as_typed(reyn, typed, line):
    reyn.write(".reyn/memory/x.md", typed)
    reyn.script(reply())
    reyn.send("hi")
    assert read(reyn, INDEX) == f"# Memory Index\n\n- {line}\n"


def test_an_unreadable_entry_is_named_and_can_be_deleted(reyn, caplog):
    reyn.remember("Good", "fine")
    reyn.write(".reyn/memory/user_bad.md", b"\xff\xfe\x00")
    reyn.script(reply(ops=[op("delete", ".reyn/memory/user_bad.md")]))
    reyn.send("hi")
    assert "user_bad.md" in caplog.text
    assert "[Good]" in reyn.requests[0].prompt
    assert not (reyn.root / ".reyn/memory/user_bad.md").exists()


def test_a_line_changed_in_the_index_is_backed_up_but_drift_is_not(reyn, caplog):
    reyn.script(remember("Pet", "a cat"))
    reyn.send("hi")
    write_entry(reyn, "user_pet", "Pet", "a dog")
    reyn.script(reply())
    reyn.send("hi")
    assert not list(reyn.root.glob(".reyn/memory/*.bak"))
    reyn.write(INDEX, read(reyn, INDEX).replace("a dog", "call the vet"))
    reyn.script(reply())
    reyn.send("hi")
    (backup,) = reyn.root.glob(".reyn/memory/*.bak")
    assert "call the vet" in backup.read_text()
    assert backup.name in caplog.text
    assert read(reyn, INDEX) == "# Memory Index\n\n- [Pet](user_pet.md) — a dog\n"


TEXT = st.text(min_size=1).filter(str.strip) | st.sampled_from(["a: b #c", "---", "null", "'"])


@given(name=TEXT, description=TEXT)
def test_any_saved_fact_reads_back_the_same(name, description):
    with Sandbox() as sandbox:
        sandbox.remember(name, description, "text")
        (saved,) = sandbox.memory().items()
        assert [text.split() for text in saved] == [name.split(), description.split()]
        assert len(read(sandbox, INDEX).splitlines()[2:]) == 1


SAVER = """
import asyncio, sys
from router import Project
from router.testing import ScriptedModel
from router.testing import remember

async def main(root, tag):
    model = ScriptedModel(default=[remember(f"{tag} {n}", "fact") for n in range(20)])
    async with Project.open(root, model=model) as project:
        sys.stdin.readline()
        for _ in range(20):
            assert (await project.session().send("save")).ok

asyncio.run(main(*sys.argv[1:]))
"""


def test_two_processes_save_while_an_entry_is_edited_by_hand(reyn):
    write_entry(reyn, "user_hand", "Hand", "before")
    command = [sys.executable, "-c", SAVER, reyn.root]
    savers = [subprocess.Popen([*command, t], stdin=subprocess.PIPE, cwd=CHECKOUT) for t in "ab"]
    for saver in savers:
        saver.stdin.close()
    write_entry(reyn, "user_hand", "Hand", "after")
    assert [saver.wait(60) for saver in savers] == [0, 0]
    lines = read(reyn, INDEX).splitlines()[2:]
    assert len(lines) == len(list(reyn.root.glob(".reyn/memory/user_*.md"))) == 41
    assert "- [Hand](user_hand.md) — after" in lines
    history = json_lines(reyn, ".reyn/agents/default/history.jsonl")
    assert [line["seq"] for line in history] == list(range(1, 81))
