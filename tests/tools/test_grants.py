import os
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from router import Project
from router.testing import ScriptedModel, act, op, remember, reply
from tests.support import copy_to, send_anew, write_phase

EVERYTHING = {"file.read": [{"path": "/"}], "file.write": [{"path": "/"}]}
NOTES = {"file.read": [{"path": "notes"}], "file.write": [{"path": "notes"}]}
CLOSED = [
    ".reyn/agents/hr/memory/user_pay.md",
    ".reyn/agents/hr/history.jsonl",
    ".reyn/agents/hr/profile.yaml",
    ".reyn/agents/sales/profile.yaml",
    ".reyn/agents/sales/IDENTITY.md",
    ".reyn/agents/sales/conversations/x.jsonl",
    ".reyn/topologies/all.yaml",
    ".reyn/config.yaml",
    ".reyn/events/x.jsonl",
    ".reyn/memory/.versions/user_x/00000001.md",
    ".reyn/../reyn.yaml",
    ".reyn/../.env",
    ".reyn/../.ENV",
    ".reyn/../prompts/classify.j2",
    ".reyn/../phases/act.md",
    ".reyn/../.git/config",
    "../../hr/memory/user_pay.md",
    "reyn.yaml",
    ".env",
    "~/.ssh/id_rsa",
    "/etc/passwd",
]


@pytest.mark.parametrize("permissions", [None, EVERYTHING], ids=["bundled", "granting all"])
def test_closed_files_are_denied_and_logged_whatever_a_phase_grants(reyn, permissions):
    reyn.agent("sales")
    reyn.agent("hr")
    reyn.remember("Pay", "salary of 90k", agent="hr")
    if permissions:
        write_phase(reyn, "classify", permissions=permissions)
    writes = [op("write", path, content="x") for path in CLOSED if path[0] not in "~/"]
    ops = [op("read", path) for path in CLOSED] + writes
    model = ScriptedModel(act(*ops), reply())
    result = send_anew(reyn.root, "hi", model, agent="sales")
    assert [r.path for r in result.op_results if r.status != "denied"] == []
    assert len(reyn.events("permission_denied")) == len(ops)
    assert "90k" not in model.requests[1].prompt


def test_a_prefix_is_whole_resolved_components(reyn, tmp_path):
    write_phase(reyn, "classify", permissions=NOTES)
    reyn.file("notes/a.md", "fine")
    notes = reyn.root / ".reyn/agents/default/workspace/notes"
    (tmp_path / "outside.md").write_text("---\nt: private\n---\n")
    (notes / "link.md").symlink_to(tmp_path / "outside.md")
    (notes / "dangling").symlink_to(tmp_path / "new")
    (notes / "door").symlink_to(tmp_path)
    paths = ["notes-private/a", "notes/../x", "notes/link.md", "notes/dangling", "notes/door/new"]
    denied = [op(name, path, content="x") for path in paths for name in ("read", "write")]
    denied.append(op("regenerate_index", "notes", output_path="index.md"))
    allowed = [
        op("glob", "notes/*"),
        op("regenerate_index", "notes", output_path="notes/i.md", entry_template="{slug}{t}"),
    ]
    results = send_anew(reyn.root, "hi", ScriptedModel(act(*denied, *allowed), reply())).op_results
    assert [r.status for r in results] == ["denied"] * len(denied) + ["ok"] * 2
    assert results[-2].content == "notes/a.md\n"
    assert (notes / "i.md").read_text() == "a\n"
    assert not (tmp_path / "new").exists()


def test_just_path_grants_nothing_below(reyn):
    write_phase(reyn, "classify", permissions={"file.write": [{"path": "a", "scope": "just_path"}]})
    ops = [op("write", "a/b", content="x"), op("write", "a", content="x"), op("read", "a")]
    reyn.script(act(*ops), reply())
    results = reyn.send("hi").op_results
    assert [result.status for result in results] == ["denied", "ok", "denied"]


def test_a_phase_can_grant_reading_the_project_but_writing_needs_approval(reyn):
    docs = [{"path": "{project}/docs"}]
    write_phase(reyn, "classify", permissions={"file.read": docs, "file.write": docs})
    reyn.write("docs/a.md", "text")
    ops = [op(name, ".reyn/../docs/a.md", content="x") for name in ("read", "write")]
    reyn.script(act(ops[0]), reply(), act(ops[1]))
    assert [read.content for read in reyn.send("hi").op_results] == ["text"]
    assert [approval.op for approval in reyn.send("hi").pending] == ["write"]


@pytest.mark.parametrize("phase", [{"permissions": NOTES}, {"allowed_ops": ["read"]}])
def test_remember_passes_the_same_permissions(reyn, phase):
    write_phase(reyn, "classify", **{"permissions": EVERYTHING, **phase})
    reyn.script(remember("Pet", "a cat"), reply("No."))
    result = reyn.send("hi")
    assert [r.status for r in result.op_results] == ["denied"]
    assert not list(reyn.root.glob(".reyn/memory/*.md"))


def test_a_project_that_lies_under_a_link_works(reyn, tmp_path):
    (tmp_path / "link").symlink_to(reyn.root.parent)
    decision = remember("Pet", "a cat") | {"ops": [op("write", "a.txt", content="x")]}
    assert send_anew(tmp_path / "link" / reyn.root.name, "hi", ScriptedModel(decision)).ok


PARTS = [
    "..",
    "..",
    ".",
    "",
    ".reyn",
    "agents",
    "default",
    "hr",
    "memory",
    "workspace",
    "out",
    "up",
]


@given(
    start=st.sampled_from(["", ".reyn/", ".reyn/memory/", ".reyn/agents/default/", "/", "~/"]),
    parts=st.lists(st.sampled_from([*PARTS, "memory2", "a.md", "MEMORY.md"]), max_size=7),
    access=st.sampled_from(["read", "write"]),
)
def test_no_generated_path_leaves_its_grants(reyn, tmp_path, start, parts, access):
    root = tmp_path / "project"
    home = root / ".reyn/agents/default"
    if not root.exists():
        copy_to(reyn, root)
        (home / "workspace").mkdir()
        (home / "workspace/out").symlink_to(tmp_path)
        (home / "workspace/up").symlink_to("..")
    grants = grants_of(Project.open(root))
    resolved = grants.resolve(start + "/".join(parts))
    real = Path(os.path.realpath(resolved))
    layers = [root / ".reyn/memory", home / "memory"]
    inside = any(real.is_relative_to(folder) for folder in [*layers, home / "workspace"])
    if grants.refusal(access, resolved) is None:
        assert inside
        assert access == "read" or real not in [layer / "MEMORY.md" for layer in layers]
    elif real.is_relative_to(home / "workspace"):
        assert ".reyn" in real.relative_to(home).parts


def grants_of(project):
    return project.scopes.rights(project.boundary("default"), "write")["classify"].grants
