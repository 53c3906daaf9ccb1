import os
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from router import Project
from router.messages import estimate_tokens
from router.testing import act, op, recall, remember, reply


def fill(site, count, kind="project"):
    for number in range(count):
        site.entry(f"{kind}_{number}", f"Item {number}", f"Filler about parcel {number}")


def recalled(site, query):
    found = Project.open(site.root).memory("default").recall(query, 5)
    return [entry.slug for _, entry in found]


@pytest.mark.parametrize("kind", ["project", "user"])
async def test_among_5000_entries_the_wanted_one_is_in_the_prompt_within_the_budget(site, kind):
    fill(site, 5000, kind)
    site.entry("user_name", "Name", "The user is Kim")
    site.entry("feedback_tone", "Tone", "Keep answers short")
    site.entry("user_zz", "The gate of the allotment", "The allotment gates open with 4711")
    await site.send("How do I get the gate opened?", reply())
    last = site.model.requests[0].messages[-1].content
    assert all(kept in last for kept in ("4711", "Kim", "Keep answers short", "more not shown"))
    assert estimate_tokens(last) < 2200


@given(budget=st.integers(1, 3000), message=st.text())
def test_the_view_keeps_to_any_budget_and_counts_what_it_leaves_out(site, budget, message):
    if not (site.root / ".reyn/memory").exists():
        fill(site, 60)
        site.entry("user_long", "Long", "word " * 5000)
    index = Project.open(site.root).memory("default").merged(budget, message)
    lines = [line for line in index.content.split("\n") if line.startswith("- [")]
    assert sum(map(estimate_tokens, lines)) <= budget
    assert len(lines) + index.omitted == 61


@pytest.mark.parametrize(
    ("stored", "query"),
    [
        ("毎週火曜日に定例会議があります", "会議"),
        ("毎週火曜日に定例会議があります", "会議はいつですか"),
        ("我每天早上喝咖啡", "咖啡"),
        ("飼っているのは猫", "猫"),
        ("ｶﾀｶﾅ and Ｗｉｄｅ", "wide"),  # noqa: RUF001
        ("我养了一只猫", "我的猫叫什么"),
        ("犬を飼っています", "うちの犬の名前は"),
        ("Works in IT", "Who is in IT?"),
        ("Has an allergy", " ".join(f"w{n}" for n in range(2000)) + " What is my allergy?"),
        ("She runs on Sundays", "running"),
        ("Meets at the café", 'cafe" OR (NEAR *'),
    ],
    ids=lambda text: text[-20:],
)
def test_recall_finds(site, stored, query):
    fill(site, 5)
    site.entry("user_x", "X", stored)
    site.entry("user_y", "Y", "これは別の話です")
    assert recalled(site, query) == ["user_x"]


async def test_the_op_searches_bodies_in_both_layers_and_only_what_may_be_read(site):
    site.agents("other")
    site.entry("user_a", "Trip", "A trip", "The ferry leaves at noon")
    site.entry("user_b", "Ferry", "Ferry ticket 88", folder=".reyn/agents/default/memory")
    site.entry("user_c", "Ferry", "Ferry secret", folder=".reyn/agents/other/memory")
    found, missing = (
        await site.send("?", act(recall("ferry ticket"), recall("zebra")), reply())
    ).op_results
    assert found.content == (
        "[.reyn/agents/default/memory/user_b.md: Ferry]\nFerry ticket 88\n\n"
        "[.reyn/memory/user_a.md: Trip]\nA trip\nThe ferry leaves at noon"
    )
    assert missing.status == "not_found"
    site.phase("classify", permissions={"file.read": [{"path": ".reyn/memory"}]})
    result = await site.send("?", act(recall("ticket")), reply("Nothing"))
    assert (result.op_results[0].status, result.text) == ("not_found", "Nothing")


async def test_docs_come_in_two_layers_with_their_file_and_heading(site, tmp_path):
    site.agents("other")
    site.settings(docs=["."])
    guide = "\ufeff# Guide\n\nIntro\n\n## Refunds\n\n```\n# code\n```\nRefunds take 5 days."
    site.write("docs/deep/guide.md", guide.replace("\n", "\r\n"))
    site.write(".reyn/agents/default/docs/own.txt", "My refund notes")
    site.write(".reyn/agents/other/docs/theirs.txt", "Their refund secret")
    site.entry("user_x", "X", "A refund secret", folder=".reyn/agents/other/memory")
    (site.root / "docs/link.md").symlink_to(site.root / ".reyn/agents/other/memory/user_x.md")
    (found,) = (await site.send("?", act(recall("refund", "docs")), reply())).op_results
    assert (
        "[docs/deep/guide.md: Guide > Refunds]\n```\n# code\n```\nRefunds take 5" in found.content
    )
    assert "own.txt]\nMy refund notes" in found.content
    assert "secret" not in found.content
    assert '"op": "docs"' in site.model.requests[0].prompt


def test_a_sandbox_has_the_docs_and_sees_them_change(site):
    from router.testing import Sandbox

    site.settings(docs=["docs"])
    site.write("docs/a.md", "Opening hours are nine to five. " * 100)
    with Sandbox(site.root) as sandbox:
        sandbox.script(act(recall("hours", "docs")), "OK", act(recall("closed", "docs")), "OK")
        assert 500 < len(sandbox.send("?").op_results[0].content.split("\n\n")[0]) < 1000
        (sandbox.root / "docs/a.md").write_text("Closed today")
        assert sandbox.send("?").op_results[0].content == "[docs/a.md]\nClosed today"


@pytest.mark.parametrize(
    "damage", [os.unlink, lambda p: p.write_bytes(b"junk" * 999), lambda p: os.truncate(p, 9000)]
)
def test_the_cache_rebuilds_itself_and_follows_the_files(site, damage):
    fill(site, 300)
    time.sleep(0.03)
    before = recalled(site, "parcel")
    (cache,) = site.root.glob(".reyn/memory/.cache/*")
    assert not cache.stat().st_mode & 0o077
    site.entry("project_7", "Item 7", "Now about otters")
    (site.root / ".reyn/memory/project_8.md").unlink()
    assert (recalled(site, "otter"), recalled(site, "8")) == (["project_7"], [])
    damage(cache)
    assert (recalled(site, "otter"), recalled(site, "parcel")) == (["project_7"], before)


def test_a_hand_edit_in_a_large_layer_shows_within_a_second(site):
    fill(site, 300)
    memory = Project.open(site.root).memory("default")
    memory.merged(500)
    memory.merged(500)
    site.entry("project_7", "Item 7", "Now about otters")
    time.sleep(0.6)
    assert "otters" in memory.merged(500, "otter").content
    assert "otters" in site.read(".reyn/memory/MEMORY.md")


async def test_saving_the_same_thing_again_changes_no_file(site):
    site.write(
        ".reyn/memory/drink.md",
        "---\r\nname: Drink\r\ndescription: Drinks tea\r\nx: 1\r\n---\r\nGreen",
    )
    await site.send("hi", reply())
    files = list(site.root.glob(".reyn/memory/*"))
    before = [(path, path.stat().st_mtime_ns) for path in files if path.suffix == ".md"]
    for name, description in [
        ("Drink", "Drinks tea"),
        ("drink", "drinks tea."),
        ("Tea", "Drinks tea"),
    ]:
        result = await site.send("What do I drink?", remember(name, description))
        assert result.op_results[0].memory.action == "unchanged"
    assert list(site.root.glob(".reyn/memory/*")) == files
    assert [(path, path.stat().st_mtime_ns) for path, _ in before] == before


async def test_the_value_of_a_secret_is_refused(site):
    site.write(".env", "BANK_TOKEN=tok-1234567890")
    for decision in (
        remember("Token", "It is tok-1234567890"),
        reply(ops=[op("write", ".reyn/memory/user_t.md", content="tok-1234567890")]),
    ):
        result = await site.send("remember tok-1234567890", decision, reply("I cannot."))
        assert "BANK_TOKEN" in result.failures[0]
    assert "1234567890" not in site.stored_text()
    assert not list(site.root.glob(".reyn/memory/*.md"))
