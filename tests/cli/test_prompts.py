import json


def test_show_prints_the_very_request_that_chat_sends_and_changes_nothing(served, server):
    served.entry("user_pet", "Pet", "a cat")
    shown = json.loads(served.reyn("prompts", "show", "-m", "hi", "--json").stdout)
    assert not served.events()
    served.reyn("chat", "-m", "hi")
    (sent,) = server.requests
    assert shown["messages"] == sent["messages"]
    assert shown["schema"] == sent["response_format"]["json_schema"]["schema"]


def test_eject_keeps_edits_and_diff_shows_them(site):
    site.write("prompts/act.j2", "Mine")
    said = site.reyn("prompts", "eject").stdout
    assert "kept    prompts/act.j2" in said
    assert "copied  phases/classify.md" in said
    assert list(json.loads(site.reyn("prompts", "diff", "--json").stdout)) == ["prompts/act.j2"]
    assert "--- system\nMine\n" in site.reyn("prompts", "show", "act").stdout
