# /// script
# requires-python = ">=3.11"
# dependencies = ["openai==3.77.0", "pytest==9.2.0", "pytest-recording==0.15.0", "vcrpy==10.0.0"]
# ///
"""Tests of three model calls each, on the openai SDK and pytest-recording."""

import asyncio
import os

import pytest
from openai import AsyncOpenAI


def tool(name, description, *fields):
    properties = {field: {"type": "string"} for field in fields}
    schema = {"type": "object", "properties": properties, "required": list(fields)}
    function = {"name": name, "description": description, "parameters": schema}
    return {"type": "function", "function": function}


TOOLS = [
    tool("save_memory", "Save a fact to a Markdown file.", "name", "fact"),
    tool("ask_specialist", "Ask the specialist a question.", "question"),
]


@pytest.fixture(scope="session")
def runner():
    with asyncio.Runner() as event_loop_runner:
        yield event_loop_runner


@pytest.fixture(scope="session")
def client():
    return AsyncOpenAI(base_url=os.environ["REPLAY_BASE_URL"], api_key="unused")


@pytest.fixture(scope="module")
def vcr_config():
    return {"filter_headers": ["authorization"], "match_on": ["method", "uri", "body"]}


@pytest.mark.vcr
@pytest.mark.parametrize("case", range(int(os.environ["REPLAY_TESTS"])))
def test_three_calls(case, client, runner):
    async def converse():
        messages = [{"role": "system", "content": "You are a helpful assistant."}]
        for index in range(3):
            messages.append({"role": "user", "content": f"hello {case}.{index}"})
            response = await client.chat.completions.create(
                model="gpt-6-luna", messages=messages, tools=TOOLS
            )
            reply = response.choices[0].message.content
            assert "fixed reply" in reply
            messages.append({"role": "assistant", "content": reply})

    runner.run(converse())
