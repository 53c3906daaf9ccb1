import json

from tests.support import cli


def test_show_prints_the_very_request_that_chat_sends_and_changes_nothing(live, server):
    live.remember("Pet", "a cat")
    shown = json.loads(cli(live.root, "prompts", "show", "-m", "hi", "--json").stdout)
    assert not live.events()
    cli(live.root, "chat", "-m", "hi")
    (sent,) = server.requests
    assert shown["messages"] == sent["messages"]
    assert shown["schema"] == sent["response_format"]["json_schema"]["schema"]


def test_eject_keeps_edits_and_diff_shows_them(reyn):
    reyn.write("prompts/act.j2", "Mine")
    said = cli(reyn.root, "prompts", "eject").stdout
    assert "kept    prompts/act.j2" in said
    assert "copied  phases/classify.md" in said
    assert list(json.loads(cli(reyn.root, "prompts", "diff", "--json").stdout)) == [
        "prompts/act.j2"
    ]
    assert "--- system\nMine\n" in cli(reyn.root, "prompts", "show", "act").stdout
