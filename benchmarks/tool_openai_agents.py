# /// script
# requires-python = ">=3.11"
# dependencies = [
#   "openai-agents==0.30.0",
#   "mcp==2.4.1",
#   "openai==3.77.0",
# ]
# ///
"""One-tool turn. Variants: default (function), mcp (tool list cached)."""

import harness

# isort: split
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager

from agents import (
    Agent,
    OpenAIChatCompletionsModel,
    Runner,
    SessionSettings,
    SQLiteSession,
    function_tool,
    set_tracing_disabled,
)
from openai import AsyncOpenAI
from order_tools import functions


@asynccontextmanager
async def driver(setup: harness.Setup) -> AsyncIterator[harness.Turn]:
    set_tracing_disabled(True)
    async with AsyncExitStack() as stack:
        client = await stack.enter_async_context(
            AsyncOpenAI(base_url=setup.base_url, api_key=harness.API_KEY)
        )

        if setup.variant == "default":
            tools = {"tools": [*map(function_tool, functions(setup.tools))]}
        else:
            from agents.mcp import MCPServerStdio

            params = {"command": setup.mcp_server[0], "args": setup.mcp_server[1:]}
            server = MCPServerStdio(params, cache_tools_list=True)
            tools = {"mcp_servers": [await stack.enter_async_context(server)]}
        model = OpenAIChatCompletionsModel(harness.MODEL, client)
        agent = Agent(name="router", instructions=harness.ROUTER_PROMPT, model=model, **tools)
        settings, sessions = SessionSettings(limit=harness.WINDOW), {}

        async def turn(chat: str, text: str) -> str:
            if chat not in sessions:
                sessions[chat] = SQLiteSession(chat, setup.database, session_settings=settings)
            return str((await Runner.run(agent, text, session=sessions[chat])).final_output)

        yield turn


if __name__ == "__main__":
    harness.main(driver, ("mcp",))
