import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from router.memory.entry import Entry
from router.memory.layer import Layer
from router.messages import Fact
from router.testing import act, op, remember, reply
from tests.support import CHECKOUT

INDEX = ".reyn/memory/MEMORY.md"
ENTRY = "---\nname: Role\ndescription: backend engineer\ntype: user\n---\n\nWrites Go all day.\n"


@pytest.mark.parametrize("folder", [".reyn/memory", ".reyn/agents/default/memory"])
async def test_a_raw_write_and_index_show_in_the_next_turn_and_the_body_can_be_read(site, folder):
    index = op(
        "regenerate_index",
        folder,
        output_path=f"{folder}/MEMORY.md",
        entry_template="- [{name}]({slug}.md) — {description}",
        header="# Memory Index\n\n",
    )
    saving = reply("Saved.", ops=[op("write", f"{folder}/user_role.md", content=ENTRY), index])
    assert (await site.send("I am a backend engineer", saving)).usage.model_calls == 1
    line = "- [Role](user_role.md) — backend engineer"
    assert site.read(f"{folder}/MEMORY.md") == f"# Memory Index\n\n{line}\n"

    await site.send("my job?", act(op("read", f"{folder}/user_role.md")), reply("Go"))
    classify, acting = site.model.requests
    shared, own = (line, "(empty)") if folder == ".reyn/memory" else ("(empty)", line)
    merged = f"# Memory Index (shared)\n\n{shared}\n\n# Memory Index (agent: default)\n\n{own}\n"
    assert merged in classify.prompt
    assert (acting.phase, "Writes Go all day." in acting.messages[-1].content) == ("act", True)


async def test_remember_is_one_call_lowered_to_a_write_and_an_index(site):
    result = await site.send("hi", remember("Role", "backend engineer", body="Writes Go all day."))
    assert result.usage.model_calls == 1
    assert [r.op for r in result.op_results] == ["write", "regenerate_index"]
    assert site.read(".reyn/memory/user_role.md") == ENTRY


async def test_remember_needs_no_more_than_write(site):
    site.phase(
        "classify", allowed_ops=["write"], permissions={"file.write": [{"path": ".reyn/memory"}]}
    )
    assert (await site.send("hi", remember("Pet", "a cat"))).ok


async def test_an_agents_layer_is_its_own(site):
    site.agents("other")
    await site.send("hi", remember("Mine", "private fact", layer="agent"))
    await site.send("hi", remember("Ours", "common fact"))
    await site.send("hi", reply(), agent="other")
    prompt = site.model.requests[0].prompt
    assert ("common fact" in prompt, "private fact" in prompt) == (True, False)


async def test_the_same_name_updates_and_says_what_it_replaced(site):
    await site.send("9", remember("Standup", "Standup is at 9"))
    result = await site.send("10", remember("standup", "Standup is at 10", type="project"))
    assert result.op_results[0].memory.replaced == "Standup is at 9"
    assert site.read(INDEX) == "# Memory Index\n\n- [standup](user_standup.md) — Standup is at 10\n"
    assert "at 9" in site.read(".reyn/memory/.versions/user_standup/00000001.md")


async def test_a_different_name_never_overwrites(site):
    names = ["C", "C++", "C#", "../../x", "会議", "😀", "MEMORY", "長" * 300]
    for name in names:
        assert (await site.send("hi", remember(name, f"about {name}"))).ok
    assert len(site.read(INDEX).splitlines()) == 2 + len(names)


@pytest.mark.parametrize(
    "index",
    [
        [],
        [op("regenerate_index", ".reyn/memory", output_path="x.md", entry_template="{nope}")],
        [op("regenerate_index", ".reyn/memory/MEMORY.md")],
    ],
)
async def test_the_index_is_right_whether_the_op_is_omitted_or_mistyped(site, index):
    write = op("write", ".reyn/memory/user_role.md", content=ENTRY)
    assert (await site.send("hi", reply(ops=[write, *index]))).ok
    assert site.read(INDEX) == "# Memory Index\n\n- [Role](user_role.md) — backend engineer\n"
    await site.send("forget it", reply(ops=[op("delete", ".reyn/memory/user_role.md")]))
    assert site.read(INDEX) == "# Memory Index\n\n"


@pytest.mark.parametrize(
    ("name", "status"),
    [("MEMORY.md", "denied"), ("memory.md", "denied"), ("a.txt", "error"), ("sub/a.md", "error")],
)
async def test_only_entries_can_be_written_in_a_layer(site, name, status):
    result = await site.send("hi", act(op("write", f".reyn/memory/{name}", content="x")), reply())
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
async def test_an_entry_typed_by_hand_is_indexed_as_typed(site, typed, line):
    site.write(".reyn/memory/x.md", typed)
    await site.send("hi", reply())
    assert site.read(INDEX) == f"# Memory Index\n\n- {line}\n"


async def test_an_unreadable_entry_is_named_and_can_be_deleted(site, caplog):
    site.entry("user_good", "Good", "fine")
    broken = site.write(".reyn/memory/user_bad.md", b"\xff\xfe\x00")
    await site.send("hi", reply(ops=[op("delete", ".reyn/memory/user_bad.md")]))
    assert "user_bad.md" in caplog.text
    assert "[Good]" in site.model.requests[0].prompt
    assert not broken.exists()


async def test_lines_typed_into_the_index_are_backed_up_but_drift_is_not(site, caplog):
    await site.send("hi", remember("Pet", "a cat"))
    site.entry("user_pet", "Pet", "a dog")
    await site.send("hi", reply())
    assert not list(site.root.glob(".reyn/memory/*.bak"))
    site.write(INDEX, site.read(INDEX) + "- call the vet\n")
    await site.send("hi", reply())
    (backup,) = site.root.glob(".reyn/memory/*.bak")
    assert "call the vet" in backup.read_text()
    assert backup.name in caplog.text
    assert site.read(INDEX) == "# Memory Index\n\n- [Pet](user_pet.md) — a dog\n"


TEXT = st.text(min_size=1).filter(str.strip) | st.sampled_from(["a: b #c", "---", "null", "'"])


@given(name=TEXT, description=TEXT)
def test_any_saved_fact_reads_back_the_same(tmp_path, name, description):
    fact = Fact(name=name, description=description, body="text")
    entry = Entry.parse("slug", Layer(tmp_path, tmp_path).file_for(fact)[1], "entry")
    assert (entry.name.split(), entry.description.split()) == (name.split(), description.split())
    assert len(entry.index_line().splitlines()) == 1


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


def test_two_processes_save_while_an_entry_is_edited_by_hand(site):
    site.entry("user_hand", "Hand", "before")
    command = [sys.executable, "-c", SAVER, site.root]
    savers = [subprocess.Popen([*command, t], stdin=subprocess.PIPE, cwd=CHECKOUT) for t in "ab"]
    for saver in savers:
        saver.stdin.close()
    site.entry("user_hand", "Hand", "after")
    assert [saver.wait(60) for saver in savers] == [0, 0]
    lines = site.read(INDEX).splitlines()[2:]
    assert len(lines) == len(list(site.root.glob(".reyn/memory/user_*.md"))) == 41
    assert "- [Hand](user_hand.md) — after" in lines
    assert [line["seq"] for line in site.history()] == list(range(1, 81))
