import json
import os
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from router.testing import Sandbox, act, op, recall, remember, reply
from tests.support import estimate_tokens, printed, read, stored_text, write_entry, write_phase


def fill(reyn, count, kind="project"):
    for number in range(count):
        write_entry(reyn, f"{kind}_{number}", f"Item {number}", f"Filler about parcel {number}")


def recalled(reyn, query):
    found = printed(reyn, "memory", "recall", query, "--agent", "default", "--limit", 5, "--json")
    return [entry["slug"] for entry in json.loads(found)]


@pytest.mark.parametrize("kind", ["project", "user"])
def test_among_5000_entries_the_wanted_one_is_in_the_prompt_within_the_budget(reyn, kind):
    fill(reyn, 5000, kind)
    write_entry(reyn, "user_name", "Name", "The user is Kim")
    write_entry(reyn, "feedback_tone", "Tone", "Keep answers short")
    write_entry(reyn, "user_zz", "The gate of the allotment", "The allotment gates open with 4711")
    reyn.script(reply())
    reyn.send("How do I get the gate opened?")
    last = reyn.requests[0].messages[-1].content
    assert all(kept in last for kept in ("4711", "Kim", "Keep answers short", "more not shown"))
    assert estimate_tokens(last) < 2200


@given(budget=st.integers(1, 3000), message=st.text())
def test_the_view_keeps_to_any_budget_and_counts_what_it_leaves_out(reyn, budget, message):
    if not reyn.requests:
        fill(reyn, 60)
        write_entry(reyn, "user_long", "Long", "word " * 5000)
        reyn.write("prompts/classify.j2", "{{ memory_index.omitted }}\n{{ memory_index.content }}")
    reyn.settings(chat={"memory_tokens": budget})
    reyn.script(reply())
    reyn.send(message if message.strip() else "?", history=[])
    omitted, *shown = reyn.requests[-1].messages[0].content.split("\n")
    lines = [line for line in shown if line.startswith("- [")]
    assert sum(map(estimate_tokens, lines)) <= budget
    assert len(lines) + int(omitted) == 61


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
def test_recall_finds(reyn, stored, query):
    fill(reyn, 5)
    reyn.remember("X", stored)
    reyn.remember("Y", "これは別の話です")
    assert recalled(reyn, query) == ["user_x"]


def test_the_op_searches_bodies_in_both_layers_and_only_what_may_be_read(reyn):
    reyn.agent("other")
    write_entry(reyn, "user_a", "Trip", "A trip", "The ferry leaves at noon")
    write_entry(reyn, "user_b", "Ferry", "Ferry ticket 88", folder=".reyn/agents/default/memory")
    write_entry(reyn, "user_c", "Ferry", "Ferry secret", folder=".reyn/agents/other/memory")
    reyn.script(act(recall("ferry ticket"), recall("zebra")), reply())
    found, missing = reyn.send("?").op_results
    assert found.content == (
        "[.reyn/agents/default/memory/user_b.md: Ferry]\nFerry ticket 88\n\n"
        "[.reyn/memory/user_a.md: Trip]\nA trip\nThe ferry leaves at noon"
    )
    assert missing.status == "not_found"
    write_phase(reyn, "classify", permissions={"file.read": [{"path": ".reyn/memory"}]})
    reyn.script(act(recall("ticket")), reply("Nothing"))
    result = reyn.send("?")
    assert (result.op_results[0].status, result.text) == ("not_found", "Nothing")


def test_docs_come_in_two_layers_with_their_file_and_heading(reyn, tmp_path):
    reyn.agent("other")
    reyn.settings(docs=["."])
    guide = "\ufeff# Guide\n\nIntro\n\n## Refunds\n\n```\n# code\n```\nRefunds take 5 days."
    reyn.write("docs/deep/guide.md", guide.replace("\n", "\r\n"))
    reyn.write(".reyn/agents/default/docs/own.txt", "My refund notes")
    reyn.write(".reyn/agents/other/docs/theirs.txt", "Their refund secret")
    reyn.remember("X", "A refund secret", agent="other")
    (reyn.root / "docs/link.md").symlink_to(reyn.root / ".reyn/agents/other/memory/user_x.md")
    reyn.script(act(recall("refund", "docs")), reply())
    (found,) = reyn.send("?").op_results
    assert (
        "[docs/deep/guide.md: Guide > Refunds]\n```\n# code\n```\nRefunds take 5" in found.content
    )
    assert "own.txt]\nMy refund notes" in found.content
    assert "secret" not in found.content
    assert '"op": "docs"' in reyn.requests[0].prompt


def test_a_sandbox_has_the_docs_and_sees_them_change(reyn):
    reyn.settings(docs=["docs"])
    reyn.write("docs/a.md", "Opening hours are nine to five. " * 100)
    with Sandbox(reyn.root) as sandbox:
        sandbox.script(act(recall("hours", "docs")), "OK", act(recall("closed", "docs")), "OK")
        assert 500 < len(sandbox.send("?").op_results[0].content.split("\n\n")[0]) < 1000
        (sandbox.root / "docs/a.md").write_text("Closed today")
        assert sandbox.send("?").op_results[0].content == "[docs/a.md]\nClosed today"


@pytest.mark.parametrize(
    "damage", [os.unlink, lambda p: p.write_bytes(b"junk" * 999), lambda p: os.truncate(p, 9000)]
)
def test_the_cache_rebuilds_itself_and_follows_the_files(reyn, damage):
    fill(reyn, 300)
    time.sleep(0.03)
    before = recalled(reyn, "parcel")
    (cache,) = reyn.root.glob(".reyn/memory/.cache/*")
    assert not cache.stat().st_mode & 0o077
    write_entry(reyn, "project_7", "Item 7", "Now about otters")
    (reyn.root / ".reyn/memory/project_8.md").unlink()
    assert (recalled(reyn, "otter"), recalled(reyn, "8")) == (["project_7"], [])
    damage(cache)
    assert (recalled(reyn, "otter"), recalled(reyn, "parcel")) == (["project_7"], before)


def test_a_hand_edit_in_a_large_layer_shows_within_a_second(reyn):
    fill(reyn, 300)
    reyn.settings(chat={"memory_tokens": 500})
    reyn.script(lambda _: reply())
    reyn.send("hi")
    reyn.send("hi")
    # Not through the sandbox, which would open the project again.
    entry = reyn.root / ".reyn/memory/project_7.md"
    entry.write_text(entry.read_text().replace("Filler about parcel 7", "Now about otters"))
    time.sleep(0.6)
    reyn.send("otter")
    assert "otters" in reyn.requests[-1].messages[-1].content
    assert "otters" in read(reyn, ".reyn/memory/MEMORY.md")


def test_saving_the_same_thing_again_changes_no_file(reyn):
    reyn.write(
        ".reyn/memory/drink.md",
        "---\r\nname: Drink\r\ndescription: Drinks tea\r\nx: 1\r\n---\r\nGreen",
    )
    reyn.script(reply())
    reyn.send("hi")
    files = list(reyn.root.glob(".reyn/memory/*"))
    before = [(path, path.stat().st_mtime_ns) for path in files if path.suffix == ".md"]
    for name, description in [
        ("Drink", "Drinks tea"),
        ("drink", "drinks tea."),
        ("Tea", "Drinks tea"),
    ]:
        reyn.script(remember(name, description))
        result = reyn.send("What do I drink?")
        assert result.op_results[0].memory.action == "unchanged"
    assert list(reyn.root.glob(".reyn/memory/*")) == files
    assert [(path, path.stat().st_mtime_ns) for path, _ in before] == before


def test_the_value_of_a_secret_is_refused(reyn):
    reyn.write(".env", "BANK_TOKEN=tok-1234567890")
    for decision in (
        remember("Token", "It is tok-1234567890"),
        reply(ops=[op("write", ".reyn/memory/user_t.md", content="tok-1234567890")]),
    ):
        reyn.script(decision, reply("I cannot."))
        result = reyn.send("remember tok-1234567890")
        assert "BANK_TOKEN" in result.failures[0]
    assert "1234567890" not in stored_text(reyn)
    assert not list(reyn.root.glob(".reyn/memory/*.md"))
