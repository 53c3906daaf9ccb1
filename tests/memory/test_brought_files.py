"""Corrections, dates, and the files that people bring to memory."""

import errno
import json
import os
from datetime import date
from itertools import count

import pytest

from router.errors import InputError
from router.testing import act, op, recall, remember, reply
from tests.support import printed, read

FOLDER = ".reyn/memory"
INDEX = f"{FOLDER}/MEMORY.md"


def save(reyn, *fact, **fields):
    reyn.script(remember(*fact, **fields))
    return reyn.send("hi").op_results[0].memory


def memory(reyn, *arguments):
    return printed(reyn, "memory", *arguments)


def entries(reyn):
    return {entry["slug"]: entry for entry in json.loads(memory(reyn, "export"))["entries"]}


def found(reyn, query, source="memory"):
    reyn.script(act(recall(query, source)), reply())
    return reyn.send("hi").op_results[0]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (("Project", "It is bluefish"), ("Project", "It is BlueFish")),
        (("Project", "bluefish"), ("Project", "Bluefish")),
        (("Phone", "IPhone"), ("Phone", "iPhone")),
        (("bluefish", "A project"), ("BlueFish", "A project")),
        (("anna", "anna is a friend"), ("Anna", "Anna is a friend")),
        (("Flat", "80 m2"), ("Flat", "80 m²")),
    ],
)
def test_a_correction_of_a_letter_is_saved(reyn, old, new):
    save(reyn, *old)
    assert save(reyn, *new).action == "saved"
    assert reyn.memory() == dict([new])


@pytest.mark.parametrize("body", ["", "Moved in May"])
def test_a_correction_keeps_the_body_and_keys_that_the_model_never_saw(reyn, body):
    keys = "pinned: true\ncreated: 2024-01-05\nsource: 'a: b'\nmetadata:\n  rank: 3\n"
    head = f"name: Home\ndescription: Lives in Porto\n{keys}"
    reyn.write(path := f"{FOLDER}/home.md", f"---\n{head}---\nThe door code is 4471")
    save(reyn, "Home", "Lives in Lisbon", body=body)
    assert all(text in read(reyn, path) for text in ("Lisbon", keys, "4471", body))
    assert save(reyn, "Home", "Lives in Lisbon", body=body).action == "unchanged"


def test_a_fact_saved_months_ago_shows_its_date(reyn):
    reyn.today = date(2026, 3, 4)
    save(reyn, "Exam", "The exam is tomorrow")
    reyn.today = date(2026, 9, 1)
    reyn.script(reply())
    reyn.send("when?", conversation="later")
    assert "2026-03-04" in reyn.requests[-1].prompt
    assert "2026-03-04" in found(reyn, "exam").content


@pytest.mark.parametrize("call", ["fsync", "replace"])
def test_an_import_that_fills_the_disk_is_all_or_none(reyn, monkeypatch, call):
    def fills(*arguments, **options):
        if next(calls) == room:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return real(*arguments, **options)

    items = [{"slug": f"user_{name}", "name": name, "description": "new"} for name in "abcd"]
    reyn.write("in.json", json.dumps({"entries": items}))
    memory(reyn, "import", reyn.root / "in.json", "--agent", "default")
    real, outcomes = getattr(os, call), set()
    for room in range(10):  # noqa: B007
        for file in (reyn.root / FOLDER).glob("user_*"):
            file.unlink()
        reyn.remember("b", "old")
        calls, expected = count(), dict.fromkeys("abcd", "new")
        with monkeypatch.context() as patch:
            patch.setattr(os, call, fills)
            try:
                memory(reyn, "import", reyn.root / "in.json", "--overwrite")
            except InputError as error:
                outcomes.add(str(error).partition(": ")[2])
                expected = {"b": "old"}
        assert reyn.memory() == expected
    assert outcomes == {"No space left on device. Nothing was imported"}


@pytest.mark.parametrize("slug", [{}, {"slug": "a"}])
def test_an_import_with_other_keys_names_them(reyn, slug):
    reyn.write("in.json", json.dumps({"entries": [{**slug, "title": "A", "content": "b"}]}))
    with pytest.raises(InputError, match="content, title"):
        memory(reyn, "import", reyn.root / "in.json")


def test_an_export_is_whole_or_fails(reyn):
    reyn.write(f"{FOLDER}/trips/a.md", "---\nname: A\ntags: [x, y]\n---\nb")
    memory(reyn, "export", "--out", out := reyn.root / "out.json")
    memory(reyn, "import", out, "--agent", "default")
    again = json.loads(memory(reyn, "export", "--agent", "default"))["entries"]
    assert again == [entries(reyn)["trips/a"]]
    assert again[0]["extra"] == {"tags": ["x", "y"]}
    reyn.write(f"{FOLDER}/bad.md", "---\nname: never closed")
    with pytest.raises(InputError, match="bad"):
        memory(reyn, "export")


@pytest.mark.parametrize("metadata", ["\n  type: feedback", " {type: feedback}"])
def test_an_entry_as_claude_code_writes_it_has_its_type_and_is_corrected(reyn, metadata):
    head = f"name: no-emoji\ndescription: Wants none\nmetadata:{metadata}"
    reyn.write(f"{FOLDER}/no-emoji.md", f"---\n{head}\n---\n")
    assert entries(reyn)["no-emoji"]["type"] == "feedback"
    assert save(reyn, "No emoji", "Wants a few", type="feedback").slug == "no-emoji"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_facts_typed_into_the_index_become_one_entry(reyn, encoding):
    typed = "# About me\r\n\r\n- Allergic to peanuts\r\n- Goes to the café in Köln\r\n"
    reyn.write(INDEX, typed.encode(encoding))
    memory(reyn, "list")
    assert "Goes to the café in Köln" in found(reyn, "peanuts").content
    assert "Allergic to peanuts" in reyn.requests[0].prompt
    reyn.write(INDEX, read(reyn, INDEX) + "Has a cat\n")
    assert list(reyn.memory().values())[1:] == ["Has a cat"]
    assert not list(reyn.root.glob(f"{FOLDER}/*.bak"))


def test_a_heading_typed_into_the_index_is_not_lost(reyn):
    reyn.write(INDEX, "# I am vegan\n")
    memory(reyn, "list")
    assert [file.read_text() for file in reyn.root.glob(f"{FOLDER}/*.bak")] == ["# I am vegan\n"]


def test_a_markdown_file_or_a_folder_can_be_imported(reyn):
    reyn.write("old/MEMORY.md", "- [Tea](tea.md) — Likes tea\n- Has a cat\n")
    reyn.write("old/tea.md", "---\nname: Tea\ndescription: Likes tea\n---\n")
    reyn.write("old/trips/lisbon.md", "Went in May")
    reyn.write("note.md", "Plays chess".encode("utf-16"))
    memory(reyn, "import", reyn.root / "old")
    memory(reyn, "import", reyn.root / "note.md")
    expected = {"Has a cat", "Likes tea", "Went in May", "Plays chess"}
    assert set(reyn.memory().values()) == expected


def test_an_entry_in_a_folder_is_recalled_changed_and_restored(reyn):
    reyn.write(path := f"{FOLDER}/travel/2024.md", "---\nname: Lisbon\n---\nTram 28")
    assert path in found(reyn, "tram").content
    assert save(reyn, "Lisbon", "Tram 15").slug == "travel/2024"
    reyn.script(reply(ops=[op("write", f"{FOLDER}/travel.md", content=c) for c in "ab"]))
    assert all(result.ok for result in reyn.send("hi").op_results)
    memory(reyn, "delete", "Lisbon", "--yes")
    memory(reyn, "restore", "travel/2024", "--version", 2)
    memory(reyn, "restore", "travel")
    assert reyn.memory() == {"Lisbon": "Tram 28", "travel": "a"}


@pytest.mark.parametrize(
    ("query", "text", "matches"),
    [
        ("กาแฟ", "ฉันชอบกาแฟมาก", True),
        ("ชา", "ฉันชอบชามาก", True),
        ("ชา", "ฉันชอบชา", True),
        ("แมว", "ฉันชอบกาแฟมาก", False),
        ("मूंगफली", "मैं दिल्ली में रहता हूँ", False),
        ("दिल्ली", "मैं दिल्ली में रहता हूँ", True),
        ("சென்னை", "நான் சென்னை செல்கிறேன்", True),
        ("قهوة", "أحب قَهْوَة", True),
        ("שלום", "שָׁלוֹם", True),
        ("cafe\u0301", "Le café", True),
        ("strasse", "Die Straße", True),
        ("Straße", "Die Strasse", True),
        ("istanbul", "İstanbul", True),
        ("ΚΑΦΈΣ", "καφές", True),
        ("καφες", "καφές", True),
        ("ｺｰﾋｰ", "コーヒーが好き", True),
    ],
)
def test_search_respects_every_script(reyn, query, text, matches):
    reyn.remember("Note", text)
    assert found(reyn, query).ok == matches


def test_names_differ_by_their_marks_and_not_by_their_form(reyn):
    names = ["दिल", "दाल", "café", "cafe\u0301"]
    slugs = [save(reyn, name, f"fact {number}").slug for number, name in enumerate(names)]
    assert slugs == ["user_दिल", "user_दाल", "user_café", "user_café"]


@pytest.mark.parametrize(
    ("encoding", "text", "query"),
    [
        ("utf-16", "A refund takes 30 days.", "refund"),
        ("utf-16-le", "A refund takes 30 days.", "refund"),
        ("cp1252", "A refund at the café costs £5.", "café"),
        ("cp932", "返金には三十日かかります。", "返金"),
    ],
)
def test_a_document_opens_as_windows_saves_it(reyn, encoding, text, query):
    reyn.settings(docs=["d"])
    reyn.write("d/a.txt", text.encode(encoding))
    assert text in found(reyn, query, "docs").content


@pytest.mark.parametrize("encoding", ["utf-16", "utf-8-sig"])
def test_keys_and_settings_open_as_powershell_saves_them(reyn, encoding):
    reyn.write(".env", "SHOP_KEY=sk-4f9a8b7c6d5e\r\n".encode(encoding))
    reyn.write("reyn.yaml", "model: a/b\r\n".encode(encoding))
    reyn.script(reply())
    reyn.send("it is sk-4f9a8b7c6d5e")
    assert reyn.requests[0].model == "a/b"
    assert "[secret:SHOP_KEY]" in reyn.history()[0]["text"]
