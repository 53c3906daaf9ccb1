# /// script
# requires-python = ">=3.11"
# dependencies = [
#   "pydantic-ai-slim[openai,mcp]==2.85.0",
#   "mcp==2.4.1",
#   "openai==3.77.0",
# ]
# ///
"""One-tool turn. Variants: default (function), mcp (connection held open)."""

import harness

# isort: split
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing

from order_tools import functions
from pydantic_ai import Agent, ModelMessagesTypeAdapter
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider
from pydantic_core import to_json


@asynccontextmanager
async def driver(setup: harness.Setup) -> AsyncIterator[harness.Turn]:
    model = OpenAIChatModel(
        harness.MODEL, provider=OpenAIProvider(base_url=setup.base_url, api_key=harness.API_KEY)
    )

    if setup.variant == "default":
        tools = {"tools": functions(setup.tools)}
    else:
        from fastmcp.client.transports import StdioTransport
        from pydantic_ai.mcp import MCPToolset

        tools = {
            "toolsets": [
                MCPToolset(
                    StdioTransport(setup.mcp_server[0], setup.mcp_server[1:], keep_alive=False)
                )
            ]
        }
    agent = Agent(model, name="router", instructions=harness.ROUTER_PROMPT, **tools)
    history = harness.History(setup.database)

    async def turn(chat: str, text: str) -> str:
        past = ModelMessagesTypeAdapter.validate_json(history.window(chat))
        result = await agent.run(text, message_history=past)
        history.append(chat, [to_json(message).decode() for message in result.new_messages()])
        return result.output

    with closing(history):
        async with agent:
            yield turn


if __name__ == "__main__":
    harness.main(driver, ("mcp",))
