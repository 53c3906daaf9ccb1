import json


def test_a_sound_project_passes(served):
    done = served.reyn("doctor")
    assert (done.returncode, {line.split()[0] for line in done.stdout.splitlines()}) == (0, {"ok"})


def test_each_fault_comes_with_its_remedy(site):
    site.settings(model="openai/gpt-4o", modle=1, channels={"http.a": {"tokens": {"me": "MINE"}}})
    site.write(".reyn/memory/user_bad.md", b"\xff")
    site.write(".env", "A=1").chmod(0o644)
    site.write("prompts/act.j2", "{{ nosuch }}")
    done = site.reyn("doctor", "--json")
    found = "\n".join(" ".join(finding.values()) for finding in json.loads(done.stdout))
    expected = [
        "settings warning",
        "keys fault openai/gpt-4o needs OPENAI_API_KEY: set it",
        "permissions warning others can read your keys: chmod 600",
        "user_bad.md is unreadable: `reyn memory edit`",
        "act.j2, line 1",
        "channels fault channels.http.a.tokens.me: set MINE",
        "channels warning nobody can reach",
    ]
    assert (done.returncode, [part for part in expected if part not in found]) == (1, [])
    site.write(".reyn/topologies/t.yaml", "kind: teem\nmembers: [default]")
    assert "reyn topology rm t" in site.reyn("doctor").stdout
