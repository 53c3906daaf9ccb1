import json
import re

import pytest

from router.errors import ContextOverflowError
from router.testing import ScriptedModel, error, raw, reply
from tests.support import cli, estimate_tokens, send_anew, write_phase


def summariser(request):
    """Keeps the number of every message that it is shown, as a perfect summary would."""
    if request.phase != "compact":
        return "answer"
    return raw("<think>hm</think>" + " ".join(dict.fromkeys(re.findall(r"m\d+\b", request.prompt))))


def talk(reyn, numbers, rule=summariser):
    """Each turn follows a restart, so all that it knows of the others is on disk."""
    model = ScriptedModel(rule)
    for number in numbers:
        assert send_anew(reyn.root, f"m{number} " + "word " * 20, model).ok
    return model.requests[-1]


@pytest.fixture(autouse=True)
def small_budget(reyn):
    reyn.settings(chat={"history_tokens": 400})


def test_a_long_conversation_keeps_everything_once_and_within_the_budget(reyn):
    request = talk(reyn, range(40))
    assert re.findall(r"m(\d+)\b", request.prompt) == [str(number) for number in range(40)]
    assert estimate_tokens("".join(m.content for m in request.messages[1:-1])) < 450
    assert "left out" not in request.prompt
    roles = [line["role"] for line in reyn.history()]
    assert roles.count("user") == 40
    assert 5 < roles.count("summary") == len(reyn.events("history_compacted")) < 14


@pytest.mark.parametrize("failure", [error(), raw(""), raw("half a summ", "length")])
def test_a_failed_summary_loses_nothing(reyn, failure, caplog):
    request = talk(reyn, range(12), lambda r: failure if r.phase == "compact" else "answer")
    assert "left out" in request.prompt
    assert "until they can be summarised" in caplog.text
    assert 1 <= len(reyn.events("compaction_failed")) <= 2
    request = talk(reyn, range(12, 16))
    assert re.findall(r"m(\d+)\b", request.prompt) == [str(number) for number in range(16)]


def test_a_huge_history_from_elsewhere_costs_one_call_and_says_what_is_missing(reyn):
    lines = [
        {"role": ("user", "agent")[n % 2], "text": f"m{n}", "seq": n + 1} for n in range(20_000)
    ]
    reyn.write(".reyn/agents/default/history.jsonl", "".join(f"{json.dumps(x)}\n" for x in lines))
    reyn.script(reply("The gist"), reply())
    reyn.send("hi")
    compact, classify = reyn.requests
    assert estimate_tokens(compact.prompt) < 2000
    assert all(part in classify.prompt for part in ("The gist", "m19999", "left out"))
    reyn.script(reply())
    reyn.send("again")


def test_the_phase_is_declared_and_worded_like_the_others(reyn):
    write_phase(reyn, "compact", model="a/cheap")
    reyn.write("prompts/compact.j2", "Shorten {{ history | length }}")
    talk(reyn, range(9))
    (event,) = [e for e in reyn.events("llm_called") if e["phase"] == "compact"]
    assert event["model"] == "a/cheap"
    assert "Shorten" in cli(reyn.root, "prompts", "show", "compact").stdout


def test_a_summariser_with_a_small_context_takes_the_oldest_part_first(reyn):
    def small(request):
        if request.phase == "compact" and request.prompt.count("User:") > 3:
            return ContextOverflowError("too long", status=400)
        return summariser(request)

    talk(reyn, range(30), small)
    summary = [line for line in reyn.history() if line["role"] == "summary"][-1]
    assert summary["text"].split()[:20] == [f"m{number}" for number in range(20)]
