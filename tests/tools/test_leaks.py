"""Links, spellings, slips and secrets that must not get round a guard."""

import json
import os
import random
import re
from unicodedata import normalize

import pytest

from router import Project
from router.errors import ConfigError
from router.testing import ScriptedModel, act, op, raw, recall, remember, reply
from tests.support import copy_to, send_anew, stored_text

WORKSPACE = ".reyn/agents/default/workspace"
KEY = "sk-Live-4f9a8b7c6d5e"


def run(reyn, *ops, agent="default", **options):
    reyn.script(**{agent: [act(*ops), reply()]})
    return reyn.send("go", agent, **options).op_results


def run_unconfined(root, *ops):
    async def yes(approval):
        return True

    return send_anew(root, "go", ScriptedModel(act(*ops), reply()), approve=yes).op_results


def test_a_loop_of_links_is_no_way_out(reyn):
    reyn.write("REYN.md", "rules")
    reyn.file("a.md", "a")
    (reyn.root / WORKSPACE / "loop").symlink_to("loop")
    (reyn.root / WORKSPACE / "out").symlink_to(reyn.root)
    path = "loop/../out/REYN.md"
    ops = op("read", path), op("write", path, content="x"), op("glob", "loop/../out/*")
    assert {r.status for r in run(reyn, *ops, op("delete", path))} == {"denied"}
    assert run(reyn, op("delete", "loop"))[0].ok


@pytest.mark.parametrize("seed", range(30))
def test_no_graph_of_links_lets_an_op_out(reyn, tmp_path, seed):
    chance, root = random.Random(seed), copy_to(reyn, tmp_path / "project")
    inside, outside = root / WORKSPACE, [tmp_path / "out", root / "private"]
    for folder in (inside, inside / "d", *outside):
        folder.mkdir()
        (folder / "f.md").write_text("---\nx: HIDDEN\n---\n" if folder in outside else "open")
    for folder in outside:
        (folder / "HIDDEN.md").touch()
    names = ["a", "b", "c", "d", "f.md", "..", "..", ".", "missing"]

    def any_path():
        first, second = chance.choices("abc", k=2)
        detour = [first, "..", second] if chance.random() < 0.5 else chance.choices(names, k=2)
        return "/".join([*detour, chance.choice(["f.md", *names])][chance.choice([0, 0, 1, 2]) :])

    for link in (folder / name for folder in (inside, inside / "d", outside[0]) for name in "abc"):
        far = chance.choice([*outside, inside]) / chance.choice(["", "f.md", "new.md", "a"])
        link.symlink_to(
            chance.choice([far, os.path.relpath(far, link.parent), link.name, any_path()])
        )

    def state():
        files = (file for folder in outside for file in folder.iterdir())
        return {f: f.readlink() if f.is_symlink() else f.is_dir() or f.read_text() for f in files}

    before, beside = state(), sorted([*tmp_path.iterdir(), *root.iterdir()])
    ops = [op("glob", "**/*")]
    for _ in range(13):
        ops += [op("read", any_path()), op("glob", f"{any_path()}/*")]
        ops += [op(name, any_path(), content="new") for name in ("write", "append")]
        ops += [op("edit", any_path(), old_string="HIDDEN", new_string="new")]
        ops += [op("regenerate_index", any_path(), output_path="i.md", entry_template="{slug}{x}")]
        ops += [op("read", "i.md")]
    results = run_unconfined(root, *ops)
    # A delete is passed over beside a write that failed.
    results += run_unconfined(root, *(op("delete", any_path()) for _ in range(60)))
    assert [r for r in results if "HIDDEN" in r.content] == []
    assert (state(), sorted([*tmp_path.iterdir(), *root.iterdir()])) == (before, beside)


@pytest.mark.parametrize(("listed", "asked"), [("NFC", "NFD"), ("NFD", "NFC")])
@pytest.mark.parametrize("name", ["Privé", "비밀", "ぎんこう"])
def test_a_forbidden_path_is_denied_in_any_unicode_form(reyn, name, listed, asked):
    forbidden = [f"{WORKSPACE}/{normalize(listed, name)}"]
    reyn.settings(risk_profiles={"r": {"forbidden_paths": forbidden}})
    reyn.agent("default", risk_profile="r")
    reyn.file(path := f"{normalize(asked, name.upper())}/a.md", "x")
    results = run(reyn, op("read", path), op("write", path, content="y"), op("glob", "**/*.md"))
    assert [(r.status, "a.md" in r.content) for r in results[1:]] == [
        ("denied", False),
        ("ok", False),
    ]
    assert results[0].status == "denied"


def test_the_keys_in_a_home_folder_are_forbidden_at_every_level(reyn, tmp_path):
    reyn.settings(risk_profiles={"free": {"level": "full"}})
    reyn.agent("default", risk_profile="free")
    os.environ["HOME"] = str(home := tmp_path / "home")
    paths = ["notes/a", "Library/Keychains/a", "library/a", ".git-credentials", ".npmrc"]
    for path in paths:
        (home / path).parent.mkdir(parents=True, exist_ok=True)
        (home / path).write_text("x")
    results = run_unconfined(copy_to(reyn, tmp_path / "p"), *(op("read", f"~/{p}") for p in paths))
    assert [r.status for r in results] == ["ok"] + ["denied"] * 4


@pytest.mark.parametrize(
    ("file", "line"),
    [
        *(
            (".reyn/agents/default/profile.yaml", line)
            for line in (
                *("level: readonly", "forbidden_paths: [x]", "enable: false", "Enabled: false"),
                *("read_only: true", "risk-profile: r", "active: false", "safety: {level: x}"),
            )
        ),
        *(
            ("reyn.yaml", line)
            for line in (
                *("costs: {}", "Cost: {}", "limits: {daily_cost_usd: 5}", "budget: 5"),
                *("multi_agent: {max_hops_depth: 1}", "forbidden_paths: [x]"),
                *("llm: {model: a/b}", "modle: a/b", "llm: a/b", "default_model: a/b"),
            )
        ),
    ],
)
def test_a_near_miss_of_a_restriction_or_of_the_only_model_is_an_error(reyn, file, line):
    reyn.write(file, line if file == "reyn.yaml" else f"name: default\n{line}")
    with pytest.raises(ConfigError, match=f"unknown key '{line.partition(':')[0]}"):
        Project.open(reyn.root)


def test_a_key_that_resembles_no_restriction_is_a_warning(reyn, caplog):
    reyn.agent("default", description="x", author="me", label="y", tags=["z"])
    Project.open(reyn.root)
    assert caplog.text.count("ignoring unknown key") == 4


def test_an_approver_sees_every_argument(reyn):
    reyn.agent("default", workspace={"access": {"b": "write"}})
    reyn.agent("b")
    asked = []

    async def no(approval):
        asked.append(approval)

    out = ".reyn/agents/b/workspace/i.md"
    index = op("regenerate_index", ".", output_path=out, header="HEAD", entry_template="LINE")
    assert run(reyn, index, approve=no)[0].status == "denied"
    assert all(text in asked[0].text for text in ("HEAD", "LINE", "i.md"))


@pytest.mark.parametrize("spelt", [KEY, f"\\u0073{KEY[1:]}"])
@pytest.mark.parametrize(
    "decision",
    [
        reply(ops=[op("regenerate_index", ".", output_path="i.md", header=KEY)]),
        reply(ops=[op("regenerate_index", ".", output_path="i.md", entry_template=KEY)]),
        reply(ops=[op("write", KEY, content="x")]),
        reply(ops=[op("append", "a.md", content=KEY)]),
        remember(KEY, "x"),
        remember("x", KEY),
        remember("x", "y", body=KEY),
    ],
)
def test_no_argument_carries_a_secret_into_a_file(reyn, decision, spelt):
    reyn.write(".env", f"SHOP_KEY={KEY}")
    reyn.file("a.md", "a")
    answer = raw(json.dumps(decision).replace(KEY, spelt))
    reyn.script(lambda request: answer if len(reyn.requests) == 1 else reply())
    assert not any(r.ok for r in reyn.send("go").op_results)
    assert (reyn.files(), reyn.memory()) == ({"a.md": "a"}, {})
    assert not re.search("sk.live.4f9a", stored_text(reyn), re.IGNORECASE)


def test_a_secret_given_as_an_ops_kind_is_stored_nowhere(reyn):
    reyn.write(".env", f"SHOP_KEY={KEY}")
    reyn.script(lambda request: reply(ops=[op("write", "b.md", content="x", kind=KEY)]))
    reyn.send("go")
    assert KEY not in stored_text(reyn)


def test_an_index_does_not_copy_a_secret_from_the_files_it_lists(reyn):
    reyn.write(".env", f"SHOP_KEY={KEY}")
    reyn.file("a.md", f"---\nkey: {KEY}\n---\n")
    run(reyn, op("regenerate_index", ".", output_path="i.md", entry_template="{key}"))
    assert reyn.files()["i.md"] == "[secret:SHOP_KEY]\n"


@pytest.mark.parametrize("word", ["postgres", "password", "changeme", "development"])
def test_a_password_that_is_an_ordinary_word_is_hidden_only_as_a_password(reyn, word):
    reyn.write(".env", f"DB_PASSWORD={word}\nSHOP_KEY={KEY}")
    reyn.file("c.yml", f'DB_PASSWORD={word}\nDB_PASSWORD: "{word}"\ndb://me:{word}@db\n{KEY}')
    written, shown = run(reyn, op("write", "a.md", content=f"I like {word}"), op("read", "c.yml"))
    assert (written.ok, reyn.files()["a.md"]) == (True, f"I like {word}")
    assert (shown.content.count("[secret:"), word in shown.content) == (4, False)


@pytest.fixture
def office(reyn):
    reyn.settings(docs=["."])
    reyn.agent("hr", docs=["people"])
    reyn.agent("coder", workspace={"path": "code"})
    for path in ("policies/returns.md", "people/pay.md", "code/plan.md"):
        reyn.write(path, f"zebra in {path}")
    return reyn


@pytest.mark.parametrize(
    ("agent", "own"), [("default", ""), ("hr", "people/pay.md"), ("coder", "code/plan.md")]
)
def test_another_agents_folders_are_not_searched_or_cited(office, agent, own):
    office.file("draft.md", "zebra in a draft", agent="hr")
    (office.root / "link.md").symlink_to(".reyn/agents/hr/workspace/draft.md")
    paths = ["policies/returns.md", "people/pay.md", "code/plan.md"]
    found, *read = run(
        office, recall("zebra", "docs"), *(op("read", p) for p in paths), agent=agent
    )
    expected = [path for path in paths if path in (paths[0], own)]
    assert [path for path in paths if path in found.content] == expected
    assert [result.path for result in read if result.ok] == expected
    assert ("a draft" in found.content) == (agent == "hr")


@pytest.mark.parametrize("folder", ["policies", ".reyn/agents/default/docs", "{root}/policies"])
def test_a_cited_document_can_be_read_but_not_changed(reyn, folder):
    reyn.agent("other", docs=["."])
    if not folder.startswith(".reyn"):
        reyn.settings(docs=[folder.format(root=reyn.root)])
    reyn.write(f"{(cited := folder.removeprefix('{root}/'))}/returns.md", "Thirty days")
    path = f"{cited}/returns.md"
    reyn.write("secret.md", "no document")
    ops = recall("thirty", "docs"), op("read", path), op("read", f"{cited}/../secret.md")
    found, whole, beside = run(reyn, *ops)
    assert path in found.content
    assert (whole.content, beside.ok) == ("Thirty days", False)
    assert not run(reyn, op("delete", path))[0].ok
