"""`reyn tools`."""

import asyncio
import sys
from typing import Annotated, cast

from typer import Argument

from router.cli import output
from router.cli.hosting import host_tools
from router.cli.options import AsJson, ProjectDir, new_group, value
from router.cli.survey import asks_first, named_by_anyone, survey
from router.errors import InputError, RouterError, ToolError, suggestion
from router.phase.calls import checked_call
from router.phase.rejection import Rejection
from router.project import Project
from router.storage.layout import MAIN_CONVERSATION
from router.text import Json, compact_json
from router.toolbox.base import Context, ToolSet, ToolSpec

_NONE = "There are no tools. A tool is a function with @tool in tools/, or comes from .mcp.json."
_CALLER = "The agent that the tool is told is calling.  [default: default]"

app = new_group()


@app.command("list")
def list_tools(
    agent: Annotated[str | None, value("NAME", "Only those that this agent can call.")] = None,
    as_json: AsJson = False,
    project: ProjectDir = None,
) -> None:
    """List the tools. Starts each MCP server that a profile names, and renews its cached list."""
    host_tools()
    opened = Project.open(project)
    profile = opened.registry.current().profile(agent) if agent else None
    patterns = profile.tools if profile else named_by_anyone(opened)
    surveyed = survey(opened.own_tools, patterns, all_functions=not profile)
    tools, faults = surveyed.found, list(surveyed.faults.values())
    nothing = _NONE
    if profile:
        tools = surveyed.named_by(patterns)
        faults += (f"there is no tool {name}" for name in surveyed.unmatched(patterns, tools))
        tools = tools.only(("*",), read_only=opened.boundary(profile.name).level == "readonly")
        nothing = f"{profile.name} can call no tools. Its profile names them under `tools`."
    listed = [
        _as_json(spec, asks_first(opened, profile, spec) if profile else None)
        for spec in tools.values()
    ]
    output.show(as_json, listed, _table(listed), "" if faults else nothing)
    for fault in faults:
        output.complain(opened.secrets.redact(fault))
    if faults:
        sys.exit(1)


@app.command()
def call(
    name: str,
    arguments: Annotated[str, Argument(metavar="JSON", help="Its arguments, as an object.")] = "{}",
    agent: Annotated[str | None, value("NAME", _CALLER)] = None,
    project: ProjectDir = None,
) -> None:
    """Run a tool and print its result. It runs at once, effects and all, and is not logged."""
    host_tools()
    opened = Project.open(project)
    context = Context(
        None, opened.registry.current().enabled_profile(agent).name, MAIN_CONVERSATION
    )
    try:
        result = asyncio.run(_call(opened, name, arguments, context))
    except (RouterError, ToolError) as error:
        is_unsure = isinstance(error, ToolError) and error.status == "unknown"
        reason = f"{error}; it may have happened" if is_unsure else str(error)
        raise InputError(opened.secrets.redact(reason)) from None
    output.say(opened.secrets.redact(result))


async def _call(project: Project, name: str, text: str, context: Context) -> str:
    async with project:
        spec = await _find(project, name)
        try:
            op = checked_call({"op": "call", "tool": name, "arguments": text}, ToolSet([spec]))
        except Rejection as rejection:
            raise InputError(f"{rejection}\nUsage: {spec.usage}") from None
        arguments = cast(Json, op)["arguments"]
        if secret := project.secrets.mentioned(compact_json(arguments)):
            raise InputError(f"the text holds the secret {secret}, which is never passed to a tool")
        return await project.own_tools.call(name, arguments, context)


async def _find(project: Project, name: str) -> ToolSpec:
    """A tool can be tried before any profile names it."""
    own = project.own_tools
    if server := next((s for s in own.server_names if name.startswith(f"{s}.")), None):
        await own.servers.refresh(server)
        tools = dict(await own.tools((f"{server}.*",)))
    else:
        tools = {function.name: function.spec for function in own.functions().values()}
    if name not in tools:
        hint = suggestion(name, tools)
        raise InputError(f"there is no tool '{name}'{hint}; see `reyn tools list`")
    return tools[name]


def _as_json(spec: ToolSpec, asks: bool | None) -> Json:
    facts = {"name": spec.name, "read_only": spec.read_only, "needs_approval": asks}
    return facts | {
        "hints": spec.hints,
        "description": spec.description,
        "parameters": spec.parameters,
    }


def _table(tools: list[Json]) -> str:
    """A column with nothing in it is left out."""
    asks = {True: "asks first", False: "not needed", None: ""}
    columns = {
        "NAME": [tool["name"] for tool in tools],
        "KIND": ["read-only" if tool["read_only"] else "effects" for tool in tools],
        "APPROVAL": [asks[tool["needs_approval"]] for tool in tools],
        "SERVER CLAIMS": [", ".join(tool["hints"]) for tool in tools],
        "DESCRIPTION": [output.excerpt(tool["description"]) for tool in tools],
    }
    shown = {title: cells for title, cells in columns.items() if any(cells)}
    return output.table(list(shown), list(zip(*shown.values(), strict=True)))
