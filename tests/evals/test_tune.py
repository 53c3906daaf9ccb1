import json
import os
import re
import subprocess

import numpy
import pytest

from router.evals.cases import load_cases, split
from router.testing import Sandbox, ScriptedModel, reply
from tests.evals.conftest import SUBJECTS, as_csv, by_subject, labelled, routing_by
from tests.support import cli, read, send_anew

ROUTING = ".reyn/agents/default/routing"


def following_examples(system, last):
    shown = re.findall(r"→ (\w+)", last)
    return shown[-1] if shown else None


@pytest.fixture
def tune(live, run):
    live.write("cases.csv", as_csv(labelled(150)))
    return lambda *options, file="cases.csv": run("tune", file, "--match", "words", *options)


@pytest.fixture
def word_vectors(monkeypatch):
    """Embeddings with no download: each word but a number has a direction of its own."""

    def embed(text):
        words = re.findall("[a-z]+", text)
        total = sum(numpy.random.default_rng(list(w.encode())).normal(size=384) for w in words)
        return total / numpy.linalg.norm(total)

    monkeypatch.setattr("router.routing.embeddings.embed", embed)
    monkeypatch.setattr("router.routing.examples.find_spec", lambda name: True)


def held_out(reyn):
    return split(load_cases(reyn.root / "cases.csv", SUBJECTS, SUBJECTS)).held_out


def test_applied_examples_give_chat_the_very_request_that_was_scored(live, server, tune):
    server.answer(routing_by(following_examples))
    result = tune()
    assert (result["gain_is_real"], result["applied"], result["after"] > 0.8) == (True, False, True)
    assert not (live.root / ROUTING).exists()
    assert tune("--apply")["model_calls"] == 0
    scored, case = list(server.requests), held_out(live)[0]
    assert f'"{case.message}"' not in read(live, f"{ROUTING}/examples.json")
    cli(live.root, "chat", "-m", case.message)
    assert server.requests[len(scored)] in scored
    assert "own examples" in cli(live.root, "eval", "cases.csv").stderr
    assert cli(live.root, "eval", "cases.csv", "--held-out").stderr == ""


def test_examples_are_shown_only_for_reachable_agents(reyn):
    reyn.agent("billing", role="The billing role")
    reyn.agent("travel", role="The travel role")
    reyn.topology("alone", "network", ["travel"])
    examples = {"billing": ["refund my ticket"], "travel": ["change my ticket"]}
    reyn.write(f"{ROUTING}/examples.json", json.dumps({"examples": examples}))
    reyn.script(reply())
    reyn.send("a ticket")
    last = reyn.requests[0].messages[-1].content
    assert ('"refund my ticket" → billing' in last, "travel" in last) == (True, False)


def test_examples_from_real_turns_are_kept_from_git_and_from_recordings(live, server, tune):
    live.write(".reyn/cases/real.csv", read(live, "cases.csv"))
    server.answer(routing_by(following_examples))
    assert tune("--apply", file=".reyn/cases/real.csv")["files"] == [
        f"{ROUTING}/examples.private.json"
    ]
    subprocess.run(["git", "init", "-q"], cwd=live.root, check=True)
    seen = subprocess.check_output(["git", "ls-files", "-o", "--exclude-standard"], cwd=live.root)
    assert not re.search(rb"routing|real\.csv|cache", seen)
    with Sandbox(live.root) as sandbox:
        assert not (sandbox.root / ROUTING).exists()


def rewriting(rule):
    route = routing_by(rule)

    def respond(handler):
        prompt = handler.body["messages"][0]["content"]
        if handler.body["model"] != "wise":
            route(handler)
        else:
            handler.complete("Better: #1 role" if "better role" in prompt else "Try hard.")

    return respond


def test_gepa_rewrites_notes_and_roles(live, server, tune):
    live.write(
        ".reyn/agents/billing/profile.yaml",
        "# mine\nname: billing\nrole: |\n  Old\n  Rest\nenabled: true\n",
    )
    live.write(
        ".reyn/agents/travel/profile.yaml",
        read(live, ".reyn/agents/billing/profile.yaml").replace("billing", "travel"),
    )
    server.answer(rewriting(lambda system, last: "Try hard" in system and by_subject(system, last)))
    result = tune("--reflection-model", "wise", "--apply", "--limit", 15)
    assert (result["applied"], result["after"]) == (True, 1)
    assert read(live, f"{ROUTING}/notes.md") == "Try hard.\n"
    (profile,) = [path for path in result["files"] if path.endswith("profile.yaml")]
    assert re.fullmatch(
        r'# mine\nname: \w+\nrole: "Better: #1 role\\nRest"\nenabled: true\n', read(live, profile)
    )


def test_a_candidate_that_wins_only_on_the_cases_that_produced_it_is_not_applied(
    live, server, tune
):
    unseen = {case.message for case in held_out(live)}

    def memorised(system, last):
        return (
            "Try hard" in system
            and last.rpartition("\n")[2] not in unseen
            and by_subject(system, last)
        )

    server.answer(rewriting(memorised))
    result = tune("--reflection-model", "wise", "--apply", "--limit", 15)
    assert f"{ROUTING}/notes.md" in result["files"]
    assert (result["applied"], result["failure"]) == (False, "1")
    assert not (live.root / ROUTING).exists()


def callers(sandbox, text, **options):
    """Who asks a model. The project is opened anew, to read what `tune` wrote."""
    model = ScriptedModel(lambda request: "Here")
    send_anew(sandbox.root, text, model, **options)
    return [request.agent for request in model.requests]


def test_the_gate_hands_over_with_no_classify_call_unless_it_must_stand_aside(live, server, tune):
    assert not tune("--gate", "--apply")["applied"], "30 held-out cases are too little evidence"
    live.write("cases.csv", as_csv(labelled(450)))
    result = tune("--gate", "--apply")
    assert (result["precision"], result["model_calls"], result["applied"]) == (1, 0, True)
    assert result["coverage"] == pytest.approx(0.7, abs=0.1)
    message = "help me with my invoice 9000"

    assert callers(live, message) == ["billing"]
    assert live.events("gate_decided")[0]["to_agent"] == "billing"
    assert callers(live, "and help me with that invoice too") == ["default"]
    assert callers(live, "remember to help me with my invoice") == ["default"]
    assert callers(live, "help me with my poem 9000") == ["default"]
    cli(live.root, "chat", "--record", "c.yaml", "-m", message)
    assert (cli(live.root, "cassette", "verify", "c.yaml").returncode, len(server.requests)) == (
        0,
        1,
    )
    live.topology("alone", "network", ["billing"])
    assert callers(live, message) == ["default"]


def test_a_gate_with_embeddings_leaves_a_message_that_only_shares_words_to_the_model(
    live, tune, word_vectors, monkeypatch, caplog
):
    live.write("cases.csv", as_csv(labelled(450)))
    strange = "invoice refund payment charge receipt"

    def first_caller(text):
        return callers(live, text, conversation=os.urandom(4).hex())[0]

    assert tune("--gate", "--apply")["applied"]
    assert first_caller(strange) == "billing"
    assert tune("--gate", "--apply", "--match", "embeddings")["applied"]
    assert first_caller(strange) == "default"
    assert first_caller("help me with my invoice 9000") == "billing"
    monkeypatch.setattr("router.routing.examples.find_spec", lambda name: None)
    assert first_caller("help me with my invoice 9000") == "default"
    assert "gate.json is set aside" in caplog.text


def test_examples_by_embeddings_end_with_the_nearest(live, server, tune, word_vectors):
    server.answer(routing_by(following_examples))
    assert tune("--apply", "--match", "embeddings")["after"] > 0.9
    assert json.loads((live.root / ROUTING / "examples.json").read_text())["match"] == "embeddings"


def test_options_of_the_gate_are_refused_without_it(live, tune):
    done = cli(live.root, "tune", "cases.csv", "--precision", "0.9")
    assert (done.returncode, "go with --gate" in done.stderr) == (2, True)


def test_a_gate_that_cannot_reach_its_aim_says_what_it_could(live, tune):
    said = cli(live.root, "tune", "cases.csv", "--gate", "--match", "words").stdout
    assert re.search(r"The most that these cases assure is \d+.*--precision", said)
    figures = tune("--gate")
    assert [figures[key] for key in ("precision", "interval", "threshold")] == [None, [0, 1], None]


def test_the_gate_needs_off_topic_cases(live, tune):
    live.write("c.csv", as_csv([row for row in labelled(90) if row[1] != "default"]))
    assert "what not to hand over" in tune("--gate", file="c.csv")["failure"]
