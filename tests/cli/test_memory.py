import json
import os

import pytest
from click.testing import CliRunner

from router.cli.main import reyn as app
from router.errors import InputError
from router.testing import remember

INDEX = ".reyn/memory/MEMORY.md"


@pytest.fixture
def memory(site):
    site.entry("user_role", "Role", "Backend engineer", "Writes Go")
    site.entry("user_role_history", "Past roles", "Was a nurse")
    site.entry("project_launch", "Launch", "Ships in May")

    def invoke(*arguments):
        command = ["--project", str(site.root), "memory", *map(str, arguments)]
        return CliRunner().invoke(app, command, catch_exceptions=False).stdout

    return invoke


def test_list_show_search_and_recall(site, memory):
    assert memory("list").splitlines()[1].split()[:3] == ["project_launch", "project", "Launch"]
    for name in ("user_role", "ROLE", "engineer"):
        assert memory("show", name).endswith("Writes Go\n")
    with pytest.raises(InputError, match=r"(?s)matches 2.*user_role_history"):
        memory("show", "rol")
    assert memory("search", "^writes", "-i") == "user_role: Writes Go\n"
    found = json.loads(memory("recall", "when is it shipping?", "--json", "--limit", 1))
    assert [entry["slug"] for entry in found] == ["project_launch"]
    assert json.loads(memory("list", "--agent", "default", "--json")) == []


async def test_a_replaced_or_deleted_entry_can_be_restored(site, memory):
    result = await site.send("hi", remember("Role", "Likes dark mode"))
    assert result.op_results[0].memory.replaced == "Backend engineer\nWrites Go"
    assert memory("restore", "Role") == "Restored user_role: Backend engineer\n"
    memory("delete", "Launch", "--yes")
    assert "Launch" not in site.read(INDEX)
    memory("restore", "Launch")
    assert "Ships in May" in site.read(INDEX)
    for number in range(25):
        await site.send("hi", remember("Role", f"Version {number}"))
    assert len(json.loads(memory("restore", "Role", "--list", "--json"))) == 20
    assert "Version 4" in memory("restore", "Role", "--version", 20)


def test_a_deleted_entry_that_was_a_link_can_be_restored(site, memory):
    site.entry("user_pet", "Pet", "Has a cat", folder="notes")
    (site.root / ".reyn/memory/user_pet.md").symlink_to("../../notes/user_pet.md")
    memory("delete", "Pet", "--yes")
    assert memory("restore", "Pet") == "Restored user_pet: Has a cat\n"


def test_an_unreadable_entry_can_be_deleted(site, memory):
    broken = site.write(".reyn/memory/user_bad.md", b"\xff")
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
def test_a_refused_edit_is_kept_and_taken_up_again(site, memory, script, said):
    site.write(".env", "A_TOKEN=tok-1234567890")
    before = site.read(".reyn/memory/user_role.md")
    os.environ["VISUAL"] = f"sed -i.old -e s/Backend/Frontend/ -e '{script}'"
    with pytest.raises(InputError, match=f"(?s){said}.*kept in"):
        memory("edit", "Role")
    assert site.read(".reyn/memory/user_role.md") == before
    os.environ["VISUAL"] = "sed -i.old -e s/person/user/ -e /broken/d -e s/tok-.*//"
    assert memory("edit", "Role") == "Saved user_role.\n"
    assert "Frontend engineer" in site.read(INDEX)


def test_export_and_import(site, memory):
    memory("export", "--out", file := site.root / "out.json")
    exported = json.loads(file.read_text())
    assert (exported["version"], exported["layer"]) == (1, "shared")
    assert list(exported["entries"][0]) == ["slug", "name", "description", "type", "body"]
    file.write_text("\ufeff" + file.read_text().replace("May", "June"), newline="\r\n")
    assert memory("import", file).startswith("Entries imported: 0; skipped 3")
    memory("import", file, "--agent", "default")
    memory("import", file, "--overwrite")
    assert "June" in site.read(INDEX) == site.read(".reyn/agents/default/memory/MEMORY.md")


@pytest.mark.parametrize(
    ("bad", "fields", "said"),
    [
        *(
            ({"slug": slug}, {}, "slug")
            for slug in ("../outside", "a/b", ".x", "", "memory", "FINE")
        ),
        ({"slug": "x", "type": "person"}, {}, "type"),
        ({"name": "no slug"}, {}, "slug"),
        ({"slug": "x"}, {"version": 2}, "version 2"),
        ({"slug": "x"}, {"layer": "agent"}, "--agent"),
    ],
)
def test_a_bad_import_imports_nothing(site, memory, bad, fields, said):
    file = site.write("in.json", json.dumps({"entries": [{"slug": "fine"}, bad], **fields}))
    with pytest.raises(InputError, match=f"{said}.*Nothing was imported"):
        memory("import", file)
    assert not [*site.root.rglob("fine.md"), *site.root.rglob("outside.md")]


def test_a_draft_older_than_the_entry_is_set_aside(site, memory):
    os.environ["VISUAL"] = "sed -i.old -e s/Backend/Draft/ -e 's/type: user/type: x/'"
    with pytest.raises(InputError):
        memory("edit", "Role")
    site.entry("user_role", "Role", "Newer")
    os.environ["VISUAL"] = "true"
    assert memory("edit", "Role") == "user_role is unchanged.\n"
    assert "Draft engineer" in site.stored_text()


def test_export_replaces_only_an_export(site, memory):
    with pytest.raises(InputError, match="not an export"):
        memory("export", "--out", site.root / "reyn.yaml")
