import json
import re

import pytest

from router.errors import ContextOverflowError
from router.messages import estimate_tokens
from router.testing import error, raw, reply


def summariser(request):
    """Keeps the number of every message that it is shown, as a perfect summary would."""
    if request.phase != "compact":
        return "answer"
    return raw("<think>hm</think>" + " ".join(dict.fromkeys(re.findall(r"m\d+\b", request.prompt))))


async def talk(site, numbers, model=summariser):
    for number in numbers:
        result = await site.send(f"m{number} " + "word " * 20, model)
        assert result.ok
    return site.model.requests[-1]


@pytest.fixture(autouse=True)
def small_budget(site):
    site.settings(chat={"history_tokens": 400})


async def test_a_long_conversation_keeps_everything_once_and_within_the_budget(site):
    request = await talk(site, range(40))
    assert re.findall(r"m(\d+)\b", request.prompt) == [str(number) for number in range(40)]
    assert estimate_tokens("".join(m.content for m in request.messages[1:-1])) < 450
    assert "left out" not in request.prompt
    roles = [line["role"] for line in site.history()]
    assert roles.count("user") == 40
    assert 5 < roles.count("summary") == len(site.events("history_compacted")) < 14


@pytest.mark.parametrize("failure", [error(), raw(""), raw("half a summ", "length")])
async def test_a_failed_summary_loses_nothing(site, failure, caplog):
    request = await talk(site, range(12), lambda r: failure if r.phase == "compact" else "answer")
    assert "left out" in request.prompt
    assert "until they can be summarised" in caplog.text
    assert 1 <= len(site.events("compaction_failed")) <= 2
    request = await talk(site, range(12, 16))
    assert re.findall(r"m(\d+)\b", request.prompt) == [str(number) for number in range(16)]


async def test_a_huge_history_from_elsewhere_costs_one_call_and_says_what_is_missing(site):
    lines = [
        {"role": ("user", "agent")[n % 2], "text": f"m{n}", "seq": n + 1} for n in range(20_000)
    ]
    site.write(".reyn/agents/default/history.jsonl", "".join(f"{json.dumps(x)}\n" for x in lines))
    await site.send("hi", reply("The gist"), reply())
    compact, classify = site.model.requests
    assert estimate_tokens(compact.prompt) < 2000
    assert all(part in classify.prompt for part in ("The gist", "m19999", "left out"))
    await site.send("again", reply())


async def test_the_phase_is_declared_and_worded_like_the_others(site):
    site.phase("compact", model="a/cheap")
    site.write("prompts/compact.j2", "Shorten {{ history | length }}")
    await talk(site, range(9))
    (event,) = [e for e in site.events("llm_called") if e["data"]["phase"] == "compact"]
    assert event["data"]["model"] == "a/cheap"
    assert "Shorten" in site.reyn("prompts", "show", "compact").stdout


async def test_a_summariser_with_a_small_context_takes_the_oldest_part_first(site):
    def small(request):
        if request.phase == "compact" and request.prompt.count("User:") > 3:
            return ContextOverflowError("too long", status=400)
        return summariser(request)

    await talk(site, range(30), small)
    summary = [line for line in site.history() if line["role"] == "summary"][-1]
    assert summary["text"].split()[:20] == [f"m{number}" for number in range(20)]
