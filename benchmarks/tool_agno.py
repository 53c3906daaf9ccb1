# /// script
# requires-python = ">=3.11"
# dependencies = [
#   "agno[openai,sqlite]==3.1.10",
#   "fastmcp==4.2.12",
#   "mcp==2.4.1",
#   "openai==3.77.0",
# ]
# ///
"""One-tool turn, with cache_session (agno's best variant). Variants: default (function), mcp."""

import harness

# isort: split
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager

from agno.agent import Agent
from agno.db.sqlite import SqliteDb
from agno.models.openai import OpenAIChat
from order_tools import functions


@asynccontextmanager
async def driver(setup: harness.Setup) -> AsyncIterator[harness.Turn]:
    async with AsyncExitStack() as stack:
        tools = functions(setup.tools)
        if setup.variant == "mcp":
            from agno.tools.mcp import MCPTools
            from mcp import StdioServerParameters

            params = StdioServerParameters(command=setup.mcp_server[0], args=setup.mcp_server[1:])
            tools = [await stack.enter_async_context(MCPTools(server_params=params))]
        agent = Agent(
            id="router",
            model=OpenAIChat(id=harness.MODEL, base_url=setup.base_url, api_key=harness.API_KEY),
            instructions=harness.ROUTER_PROMPT,
            db=SqliteDb(db_file=setup.database),
            add_history_to_context=True,
            num_history_messages=harness.WINDOW,
            cache_session=True,
            telemetry=False,
            tools=tools,
        )

        async def turn(chat: str, text: str) -> str:
            return str((await agent.arun(text, session_id=chat)).content)

        yield turn


if __name__ == "__main__":
    harness.main(driver, ("mcp",))
