import json
import os
from functools import partial

import pytest

from router.errors import InputError
from router.testing import remember
from tests.support import printed, read, stored_text, write_entry

INDEX = ".reyn/memory/MEMORY.md"


@pytest.fixture
def memory(reyn):
    reyn.remember("Role", "Backend engineer", "Writes Go")
    write_entry(reyn, "user_role_history", "Past roles", "Was a nurse")
    reyn.remember("Launch", "Ships in May", type="project")
    return partial(printed, reyn, "memory")


def test_list_show_search_and_recall(reyn, memory):
    assert memory("list").splitlines()[1].split()[:3] == ["project_launch", "project", "Launch"]
    for name in ("user_role", "ROLE", "engineer"):
        assert memory("show", name).endswith("Writes Go\n")
    with pytest.raises(InputError, match=r"(?s)matches 2.*user_role_history"):
        memory("show", "rol")
    assert memory("search", "^writes", "-i") == "user_role: Writes Go\n"
    found = json.loads(memory("recall", "when is it shipping?", "--json", "--limit", 1))
    assert [entry["slug"] for entry in found] == ["project_launch"]
    assert json.loads(memory("list", "--agent", "default", "--json")) == []


def test_a_replaced_or_deleted_entry_can_be_restored(reyn, memory):
    reyn.script(remember("Role", "Likes dark mode"))
    result = reyn.send("hi")
    assert result.op_results[0].memory.replaced == "Backend engineer"
    assert memory("restore", "Role") == "Restored user_role: Backend engineer\n"
    memory("delete", "Launch", "--yes")
    assert "Launch" not in read(reyn, INDEX)
    memory("restore", "Launch")
    assert "Ships in May" in read(reyn, INDEX)
    for number in range(25):
        reyn.script(remember("Role", f"Version {number}"))
        reyn.send("hi")
    assert len(json.loads(memory("restore", "Role", "--list", "--json"))) == 20
    assert "Version 4" in memory("restore", "Role", "--version", 20)


def test_a_deleted_entry_that_was_a_link_can_be_restored(reyn, memory):
    write_entry(reyn, "user_pet", "Pet", "Has a cat", folder="notes")
    (reyn.root / ".reyn/memory/user_pet.md").symlink_to("../../notes/user_pet.md")
    memory("delete", "Pet", "--yes")
    assert memory("restore", "Pet") == "Restored user_pet: Has a cat\n"


def test_an_unreadable_entry_can_be_deleted(reyn, memory):
    reyn.write(".reyn/memory/user_bad.md", b"\xff")
    broken = reyn.root / ".reyn/memory/user_bad.md"
    memory("delete", "bad", "--yes")
    assert not broken.exists()
    memory("restore", "bad")
    assert broken.read_bytes() == b"\xff"


@pytest.mark.parametrize(
    ("script", "said"),
    [
        ("s/type: user/type: person/", "not one of"),
        ("1s/$/\\nbroken/", "line"),
        ("s/Go/Go tok-1234567890/", "secret A_TOKEN"),
    ],
)
def test_a_refused_edit_is_kept_and_taken_up_again(reyn, memory, script, said):
    reyn.write(".env", "A_TOKEN=tok-1234567890")
    before = read(reyn, ".reyn/memory/user_role.md")
    os.environ["VISUAL"] = f"sed -i.old -e s/Backend/Frontend/ -e '{script}'"
    with pytest.raises(InputError, match=f"(?s){said}.*kept in"):
        memory("edit", "Role")
    assert read(reyn, ".reyn/memory/user_role.md") == before
    os.environ["VISUAL"] = "sed -i.old -e s/person/user/ -e /broken/d -e s/tok-.*//"
    assert memory("edit", "Role") == "Saved user_role.\n"
    assert "Frontend engineer" in read(reyn, INDEX)


def test_export_and_import(reyn, memory):
    memory("export", "--out", file := reyn.root / "out.json")
    exported = json.loads(file.read_text())
    assert (exported["version"], exported["layer"]) == (1, "shared")
    assert list(exported["entries"][0]) == ["slug", "name", "description", "type", "body"]
    file.write_text("\ufeff" + file.read_text().replace("May", "June"), newline="\r\n")
    assert memory("import", file).startswith("Entries imported: 0; skipped 3")
    memory("import", file, "--agent", "default")
    memory("import", file, "--overwrite")
    assert "June" in read(reyn, INDEX) == read(reyn, ".reyn/agents/default/memory/MEMORY.md")


@pytest.mark.parametrize(
    ("bad", "fields", "said"),
    [
        *(
            ({"slug": slug}, {}, "slug")
            for slug in ("../outside", "/a", "a/.b", ".x", "", "memory", "FINE")
        ),
        ({"slug": "x", "type": "person"}, {}, "type"),
        ({"name": "no slug"}, {}, "slug"),
        ({"slug": "x"}, {"version": 2}, "version 2"),
        ({"slug": "x"}, {"layer": "agent"}, "--agent"),
    ],
)
def test_a_bad_import_imports_nothing(reyn, memory, bad, fields, said):
    reyn.write("in.json", json.dumps({"entries": [{"slug": "fine"}, bad], **fields}))
    with pytest.raises(InputError, match=f"{said}.*Nothing was imported"):
        memory("import", reyn.root / "in.json")
    assert not [*reyn.root.rglob("fine.md"), *reyn.root.rglob("outside.md")]


def test_a_draft_older_than_the_entry_is_set_aside(reyn, memory):
    os.environ["VISUAL"] = "sed -i.old -e s/Backend/Draft/ -e 's/type: user/type: x/'"
    with pytest.raises(InputError):
        memory("edit", "Role")
    write_entry(reyn, "user_role", "Role", "Newer")
    os.environ["VISUAL"] = "true"
    assert memory("edit", "Role") == "user_role is unchanged.\n"
    assert "Draft engineer" in stored_text(reyn)


def test_export_replaces_only_an_export(reyn, memory):
    reyn.settings(model="a/b")
    with pytest.raises(InputError, match="not an export"):
        memory("export", "--out", reyn.root / "reyn.yaml")
