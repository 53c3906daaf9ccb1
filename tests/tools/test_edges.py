import pytest

from router import Project
from router.storage.files import signature
from router.testing import ScriptedModel, act, op, remember, reply
from tests.support import estimate_tokens, write_entry


def run(reyn, *ops, **options):
    reyn.script(act(*ops), reply())
    return reyn.send("do it", **options).op_results


def test_the_ops_of_one_decision_share_the_budget_for_results(reyn):
    reyn.settings(chat={"result_tokens": 100})
    reyn.file("long.txt", "".join(f"line {n}\n" for n in range(1000)))
    results = run(reyn, *(op("read", "long.txt", offset=offset) for offset in (0, 300, 600)))
    assert 50 < estimate_tokens("".join(result.content for result in results)) < 110


def test_a_secret_in_a_files_name_is_not_listed(reyn):
    reyn.write(".env", "BANK_TOKEN=tok-1234567890")
    reyn.file("export-tok-1234567890.csv", "")
    (result,) = run(reyn, op("glob", "*"))
    assert result.content.startswith("export-")
    assert "tok-1234567890" not in result.content


def test_a_secret_of_several_lines_cannot_be_read_a_line_at_a_time(reyn):
    key = "first-half-123\nsecond-half-456"
    reyn.write(".env", f'SIGNING_KEY="{key}"')
    reyn.file("key.pem", f"{key}\n")
    results = run(reyn, *(op("read", "key.pem", offset=offset, limit=1) for offset in (0, 1)))
    assert results[0].ok
    assert not any("half" in result.content for result in results)


def test_each_answer_to_an_approval_is_logged(reyn):
    reyn.agent("writer")
    reyn.agent("default", workspace={"access": {"writer": "write"}})

    async def only_a(approval):
        return approval.path.endswith("/a")

    ops = (op("write", f".reyn/agents/writer/workspace/{name}", content="x") for name in "ab")
    run(reyn, *ops, approve=only_a)
    answers = [(e["path"][-1], e["granted"]) for e in reyn.events("approval_answered")]
    assert answers == [("a", True), ("b", False)]


@pytest.mark.parametrize(
    "change", [{"old_string": "draft", "new_string": "x"}, {"content": "x"}], ids=["edit", "append"]
)
def test_a_file_that_may_only_be_written_cannot_be_changed_in_part(reyn, change):
    reyn.agent("writer")
    reyn.agent("default", workspace={"access": {"writer": "write"}})
    reyn.file("a.txt", "a draft", agent="writer")

    async def yes(approval):
        return True

    name = "append" if "content" in change else "edit"
    (result,) = run(reyn, op(name, ".reyn/agents/writer/workspace/a.txt", **change), approve=yes)
    assert (result.status, reyn.files("writer")) == ("denied", {"a.txt": "a draft"})


def test_a_save_does_not_replace_a_namesake_in_a_forbidden_file(reyn):
    entry = ".reyn/memory/user_by_hand.md"
    reyn.settings(risk_profiles={"r": {"forbidden_paths": [entry]}})
    reyn.agent("default", risk_profile="r")
    write_entry(reyn, "user_by_hand", "Pet", "a cat")
    reyn.script(remember("Pet", "a dog"), "I could not.")
    assert [result.status for result in reyn.send("a dog").op_results] == ["denied"]
    assert reyn.memory() == {"Pet": "a cat"}


def test_searching_memory_is_offered_only_once_it_holds_something(reyn):
    reyn.script("One", "Two")
    reyn.send("hi")
    reyn.remember("Pet", "a cat")
    reyn.send("hi")
    assert ["'memory'" in str(request.schema) for request in reyn.requests] == [False, True]


def test_a_pattern_that_climbs_after_a_wildcard_is_denied(reyn):
    reyn.file("notes/a.txt", "x")
    assert [result.status for result in run(reyn, op("glob", "*/../*"))] == ["denied"]


@pytest.mark.parametrize("path", [".env.local", "app/.env.production", ".reyn/memory/.lock"])
def test_variants_of_dot_env_and_a_layers_own_records_are_closed(reyn, path):
    reyn.file(".env.local", "A=1")
    reyn.file("app/.env.production", "A=1")
    reyn.remember("Pet", "a cat")
    assert [result.status for result in run(reyn, op("read", path))] == ["denied"]


async def test_a_save_sees_another_made_within_one_tick_of_the_folders_time(reyn, monkeypatch):
    def coarse(path):
        return (1, 1, 1) if str(path).endswith(".reyn/memory") else signature(path)

    async def after_the_other(request):
        await other.session(conversation="other").send("a cat")
        return remember("Pet", "a dog")

    # Only a large layer is trusted by its folder's time.
    for number in range(70):
        write_entry(reyn, f"project_{number}", f"Project {number}", "words")
    monkeypatch.setattr("router.storage.folder_index.signature", coarse)
    async with (
        Project.open(reyn.root, model=ScriptedModel(remember("Pet", "a cat"))) as other,
        Project.open(reyn.root, model=ScriptedModel(after_the_other)) as project,
    ):
        assert (await project.session().send("a dog")).ok
    assert [path.name for path in reyn.root.glob(".reyn/memory/user_*")] == ["user_pet.md"]
    assert reyn.memory()["Pet"] == "a dog"
