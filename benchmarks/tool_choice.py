"""Has the embedded model choose a tool and its arguments: through our steps, and in its own format.

uv run --extra local python benchmarks/tool_choice.py CASES.jsonl [--limit 60] [--skip 0]

Each line has a `message`, its `tools`, the right `tool` or null, and the accepted values of each of
its `arguments`, with "" for one that may be left out: the Berkeley Function Calling Leaderboard's.
"""

import argparse
import asyncio
import json
import random
import re
import tempfile
import time
from pathlib import Path

from router import Project, RouterError
from router.models.base import Completion, WrapperModel
from router.models.embedded.model import _engine
from router.models.embedded.weights import cache_folder, gguf_file
from router.settings import DEFAULT_MODEL
from router.storage.layout import Layout
from router.toolbox.base import ToolSet, ToolSpec


class GivenTools:
    """A toolbox of one case's tools, none of which is run."""

    def __init__(self, tools):
        self._tools = ToolSet(ToolSpec(**tool) for tool in tools)

    async def tools(self, patterns):
        return self._tools

    async def aclose(self):
        pass


class NoAnswers(WrapperModel):
    """Saves the time of a reply in words, which is not scored."""

    async def complete(self, request, on_text=None):
        if list(request.schema["properties"]) == ["reply"]:
            return Completion('{"reply": "I cannot say."}')
        return await self.wrapped.complete(request, on_text)


async def ours(case):
    with tempfile.TemporaryDirectory() as folder:
        (profile := Path(folder, ".reyn/agents/default/profile.yaml")).parent.mkdir(parents=True)
        profile.write_text("name: default\ntools: ['*']\n")
        options = {"intercept": NoAnswers, "wrap_tools": lambda own: GivenTools(case["tools"])}
        async with Project(Layout(Path(folder)), **options) as project:
            try:
                decision = await project.session().classify(case["message"])
            except RouterError as error:
                return [(f"({error})", {})]
    return [(op.tool, op.arguments) for op in decision.ops if op.op == "call"]


async def native(case):
    """SmolLM3's own way: the tools go to its chat template, and it writes tagged JSON."""
    weights = await gguf_file(DEFAULT_MODEL.removeprefix("local/"), Path())
    body = {
        "messages": [{"role": "user", "content": case["message"]}],
        "chat_template_kwargs": {"enable_thinking": False, "xml_tools": case["tools"]},
        "temperature": 0,
        "max_tokens": 150,
        "stream": True,
    }
    async with _engine(weights, cache_folder() / "starts").client() as client:
        text = (await client.generate("/v1/chat/completions", body, None)).text
    try:
        calls = [json.loads(c) for c in re.findall(r"<tool_call>(.*?)</tool_call>", text, re.S)]
        return [(call["name"], call["arguments"]) for call in calls]
    except (ValueError, KeyError):
        return [(f"(unreadable: {text})", {})]


def fits(value, accepted):
    """As the leaderboard compares: a text's case, spaces and marks do not count."""
    if isinstance(accepted, dict):
        if not isinstance(value, dict) or value.keys() - accepted.keys():
            return False
        return all(any(fits(value.get(k, ""), one) for one in accepted[k]) for k in accepted)
    if isinstance(accepted, list):
        is_as_long = isinstance(value, list) and len(value) == len(accepted)
        return is_as_long and all(map(fits, value, accepted))
    if isinstance(value, str) and isinstance(accepted, str):
        first, second = (re.sub(r"[ ,./\-_*^]", "", text.lower()) for text in (value, accepted))
        return first == second
    return value == accepted


def is_right(case, calls):
    if case["tool"] is None or len(calls) != 1:
        return case["tool"] is None and not calls
    return calls[0][0] == case["tool"] and fits(calls[0][1], case["arguments"])


async def run(cases, sides):
    for side in sides:
        right, started = [], time.monotonic()
        for case in cases:
            calls = await side(case)
            right += [case] * is_right(case, calls)
            print("ok  " if case in right else "MISS", case["id"], calls, flush=True)
        unneeded = [sum(case["tool"] is None for case in group) for group in (right, cases)]
        seconds = (time.monotonic() - started) / len(cases)
        print(f"{side.__name__}: {len(right)} of {len(cases)} right, {seconds:.0f} s each")
        print("of those that need no call, {} of {}".format(*unneeded))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", type=Path)
    parser.add_argument("--limit", type=int, default=60)
    parser.add_argument("--skip", type=int, default=0)
    parser.add_argument("--only", choices=["ours", "native"])
    arguments = parser.parse_args()
    cases = [json.loads(line) for line in arguments.cases.read_text().splitlines()]
    random.Random(0).shuffle(cases)
    sides = [side for side in (ours, native) if arguments.only in (None, side.__name__)]
    asyncio.run(run(cases[arguments.skip :][: arguments.limit], sides))


if __name__ == "__main__":
    main()
