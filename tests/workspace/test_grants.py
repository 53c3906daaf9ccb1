import os
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from router import Project
from router.testing import ScriptedModel, act, op, remember, reply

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
async def test_closed_files_are_denied_and_logged_whatever_a_phase_grants(site, permissions):
    site.agents("sales", "hr")
    site.entry("user_pay", "Pay", "salary of 90k", folder=".reyn/agents/hr/memory")
    if permissions:
        site.phase("classify", permissions=permissions)
    writes = [op("write", path, content="x") for path in CLOSED if path[0] not in "~/"]
    ops = [op("read", path) for path in CLOSED] + writes
    result = await site.send("hi", act(*ops), reply(), agent="sales")
    assert [r.path for r in result.op_results if r.status != "denied"] == []
    assert len(site.events("permission_denied")) == len(ops)
    assert "90k" not in site.model.requests[1].prompt


async def test_a_prefix_is_whole_resolved_components(site, tmp_path):
    site.phase("classify", permissions=NOTES)
    notes = site.write(".reyn/agents/default/workspace/notes/a.md", "fine").parent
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
    results = (await site.send("hi", act(*denied, *allowed), reply())).op_results
    assert [r.status for r in results] == ["denied"] * len(denied) + ["ok"] * 2
    assert results[-2].content == "notes/a.md\n"
    assert (notes / "i.md").read_text() == "a\n"
    assert not (tmp_path / "new").exists()


async def test_just_path_grants_nothing_below(site):
    site.phase("classify", permissions={"file.write": [{"path": "a", "scope": "just_path"}]})
    ops = [op("write", "a/b", content="x"), op("write", "a", content="x"), op("read", "a")]
    results = (await site.send("hi", act(*ops), reply())).op_results
    assert [result.status for result in results] == ["denied", "ok", "denied"]


async def test_a_phase_can_grant_reading_the_project_but_writing_needs_approval(site):
    docs = [{"path": "{project}/docs"}]
    site.phase("classify", permissions={"file.read": docs, "file.write": docs})
    site.write("docs/a.md", "text")
    ops = [op(name, ".reyn/../docs/a.md", content="x") for name in ("read", "write")]
    read, write = (await site.send("hi", act(*ops), reply())).op_results
    assert (read.content, write.status) == ("text", "denied")


@pytest.mark.parametrize("phase", [{"permissions": NOTES}, {"allowed_ops": ["read"]}])
async def test_remember_passes_the_same_permissions(site, phase):
    site.phase("classify", **{"permissions": EVERYTHING, **phase})
    result = await site.send("hi", remember("Pet", "a cat"), reply("No."))
    assert [r.status for r in result.op_results] == ["denied"]
    assert not list(site.root.glob(".reyn/memory/*.md"))


async def test_a_project_that_lies_under_a_link_works(site, tmp_path):
    (tmp_path / "link").symlink_to(tmp_path)
    decision = remember("Pet", "a cat") | {"ops": [op("write", "a.txt", content="x")]}
    model = ScriptedModel(default=[decision])
    async with Project.open(tmp_path / "link/project", model=model) as project:
        assert (await project.session().send("hi")).ok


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
def test_no_generated_path_leaves_its_grants(site, start, parts, access):
    home = site.root / ".reyn/agents/default"
    if not (home / "workspace").exists():
        (home / "workspace").mkdir()
        (home / "workspace/out").symlink_to(site.root.parent)
        (home / "workspace/up").symlink_to("..")
    grants = Project.open(site.root).grants("default")["classify"]
    resolved = grants.resolve(start + "/".join(parts))
    real = Path(os.path.realpath(resolved))
    layers = [site.root / ".reyn/memory", home / "memory"]
    inside = any(real.is_relative_to(folder) for folder in [*layers, home / "workspace"])
    if grants.refusal(access, resolved) is None:
        assert inside
        assert access == "read" or real not in [layer / "MEMORY.md" for layer in layers]
    elif real.is_relative_to(home / "workspace"):
        assert ".reyn" in real.relative_to(home).parts
