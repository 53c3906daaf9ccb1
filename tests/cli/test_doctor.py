import json
import re
from pathlib import Path

import pytest

from router.models.prices import listed_price, listing
from router.session.session import Session
from router.settings import HOSTED_MODEL
from tests.support import CHECKOUT, cli, invoke


def test_a_sound_project_passes(tmp_path, server):
    invoke("init", "--project", tmp_path, "--model", "openai/test", "--api-base", server.url)
    done = cli(tmp_path, "doctor")
    assert (done.returncode, {line.split()[0] for line in done.stdout.splitlines()}) == (0, {"ok"})


def test_each_fault_comes_with_its_remedy(reyn):
    reyn.settings(model="openai/gpt-6-luna", channels={"http.a": {"tokens": {"me": "MINE"}}})
    reyn.write("reyn.local.yaml", "modle: 1")
    reyn.write(".reyn/memory/user_bad.md", b"\xff")
    reyn.write(".env", "A=1")
    (reyn.root / ".env").chmod(0o644)
    reyn.write("prompts/act.j2", "{{ nosuch }}")
    done = cli(reyn.root, "doctor", "--json")
    found = "\n".join(" ".join(finding.values()) for finding in json.loads(done.stdout))
    expected = [
        "settings warning",
        "keys fault openai/gpt-6-luna needs OPENAI_API_KEY: set it",
        "permissions warning others can read your keys: chmod 600",
        "user_bad.md is unreadable: `reyn memory edit`",
        "act.j2, line 1",
        "channels fault channels.http.a.tokens.me: set MINE",
        "channels warning nobody can reach",
    ]
    assert (done.returncode, [part for part in expected if part not in found]) == (1, [])
    reyn.write(".reyn/topologies/t.yaml", "kind: teem\nmembers: [default]")
    assert "reyn topology rm t" in cli(reyn.root, "doctor").stdout


@pytest.mark.parametrize(
    ("day", "said"), [("2027-01-13", "warning"), ("2027-01-14", "fault   models")]
)
def test_a_models_retirement_is_announced_and_then_a_fault(reyn, monkeypatch, day, said):
    monkeypatch.setattr("router.cli.commands.doctor.today", lambda: day)
    reyn.settings(model="openai/gpt-4o")
    (line,) = [x for x in invoke("doctor", "--project", reyn.root)[0].split("\n") if "01-14" in x]
    assert line.startswith(said)


def test_no_model_that_the_manual_names_is_retiring():
    pages = [CHECKOUT / "README.md", *CHECKOUT.glob("docs/*.md")]
    names = set(re.findall(r"(?:openai|anthropic)/\w[\w-]+", " ".join(map(Path.read_text, pages))))
    assert HOSTED_MODEL in names
    assert [
        name for name in names if listing(name).deprecation_date or not listed_price(name)
    ] == []


@pytest.fixture
def crowd(live):
    for number in range(60):
        live.agent(f"a{number:02}", role="Helps")
    return live


def test_the_prompts_of_agents_that_are_alike_are_not_all_rendered(crowd, monkeypatch):
    rendered, preview = set(), Session.preview
    monkeypatch.setattr(Session, "preview", lambda s, *a: rendered.add(s.agent) or preview(s, *a))
    assert invoke("doctor", "--project", crowd.root)[1] is None
    assert 0 < len(rendered) < 20


@pytest.mark.parametrize(
    ("path", "content"),
    [
        ("prompts/act.j2", "{% if chat_id == 'a59' %}{{ nosuch }}{% endif %}"),
        (".reyn/agents/a59/routing/examples.json", "{"),
        (".reyn/agents/a59/IDENTITY.md", b"\xff\x00\xfe\x00\x00"),
    ],
)
def test_what_only_one_of_many_agents_has_is_still_checked(crowd, path, content):
    crowd.write(path, content)
    assert "ok      prompts" not in invoke("doctor", "--project", crowd.root)[0]
