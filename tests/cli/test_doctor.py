import json

from tests.support import cli, invoke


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
