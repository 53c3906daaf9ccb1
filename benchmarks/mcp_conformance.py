"""Runs the client scenarios of the MCP conformance suite against our client.

It needs Node 22, and the path of the suite's program:

    npm install --prefix /tmp/suite @modelcontextprotocol/conformance@0.2.0-alpha.12
    python benchmarks/mcp_conformance.py /tmp/suite/node_modules/.bin/conformance

The suite starts a server for each scenario, and runs this file again as the client.
"""

import asyncio
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from router.errors import ToolError
from router.secrets import Secrets
from router.toolbox.base import ToolSpec
from router.toolbox.mcp.config import ServerConfig
from router.toolbox.mcp.servers import McpServers

NOT_SUPPORTED = {
    "auth/": "OAuth",
    "elicitation-": "elicitation",
    "sep-2322-": "elicitation",
    "sep-2640-": "skills",
}
EXAMPLES = {"number": 2, "integer": 2, "boolean": True, "string": "text"}


def calls_for(specs: tuple[ToolSpec, ...]) -> list[tuple[str, dict]]:
    """The calls that the scenario asks for; otherwise one of each tool."""
    context = json.loads(os.environ.get("MCP_CONFORMANCE_CONTEXT", "{}"))
    if "toolCalls" in context:
        return [(call["name"], call["arguments"]) for call in context["toolCalls"]]
    schemas = {spec.name.partition(".")[2]: spec.parameters for spec in specs}
    if os.environ["MCP_CONFORMANCE_SCENARIO"] == "json-schema-2020-12-preservation":
        (_, schema), (echo, _) = schemas.items()
        return [(echo, {"schema": schema})]
    return [(name, example_arguments(schema)) for name, schema in schemas.items()]


def example_arguments(schema: dict) -> dict:
    fields = schema.get("properties", {})
    return {name: EXAMPLES.get(fields[name].get("type")) for name in schema.get("required", [])}


async def be_the_client(url: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        servers = McpServers(
            {"suite": ServerConfig(url=url)}, root, root, Secrets(root / ".env"), 10
        )
        try:
            for tool, arguments in calls_for(await servers.refresh("suite")):
                try:
                    print(await servers.call("suite", tool, arguments))
                except ToolError as error:
                    print(f"{tool}: {error}")
        finally:
            await servers.aclose()


def run_scenario(suite: str, scenario: str, revision: str) -> tuple[bool, str]:
    client = shlex.join([sys.executable, os.path.abspath(__file__)])
    options = ["--command", client, "--scenario", scenario, "--spec-version", revision]
    done = subprocess.run([suite, "client", *options], capture_output=True, text=True)
    output = done.stdout + done.stderr
    checks = re.search(r"Passed: .*", output)
    return done.returncode == 0, checks[0] if checks and done.returncode == 0 else output


def main(suite: str) -> None:
    listing = subprocess.check_output([suite, "list", "--client"], text=True)
    counts = Counter()
    for scenario, revisions in re.findall(r"- (\S+) \[(.*)\]", listing):
        lacks = [what for start, what in NOT_SUPPORTED.items() if scenario.startswith(start)]
        if lacks:
            counts[f"not supported ({lacks[0]})"] += 1
            continue
        passes = []
        for revision in revisions.split(","):
            passed, details = run_scenario(suite, scenario, revision)
            print(f"{scenario:34} {revision}  {details}")
            passes.append(passed)
        counts["passed" if all(passes) else "failed"] += 1
    print("Scenarios:", ", ".join(f"{count} {outcome}" for outcome, count in counts.items()))
    sys.exit(bool(counts["failed"]))


if __name__ == "__main__":
    if "MCP_CONFORMANCE_SCENARIO" in os.environ:
        asyncio.run(be_the_client(sys.argv[-1]))
    else:
        main(sys.argv[1])
