"""Which tools an agent has while a cassette plays."""

import zlib
from pathlib import Path

from router.replay.cassette import Cassette
from router.replay.live_tools import Listed, LiveTools
from router.replay.tool_records import ToolList
from router.toolbox.base import ToolSpec, matches


def tool_checksums(folder: Path) -> dict[str, str]:
    """One for each module in a project's tools/."""
    modules = (path for path in sorted(folder.rglob("[!.]*.py")) if path.is_file())
    return {f"tools/{p.relative_to(folder)}": f"{zlib.crc32(p.read_bytes()):08x}" for p in modules}


def for_replay(
    recorded: Cassette, turn: int, patterns: tuple[str, ...], live: LiveTools, *, may_import: bool
) -> list[Listed]:
    """The recorded tools. The project's functions replace theirs only if tools/ has changed."""
    tools = _recorded(recorded, turn, patterns)
    if live.own.given or (may_import and _has_changed(recorded, live.own.folder)):
        own = [pattern for pattern in patterns if not live.server_of(pattern)]
        functions = live.own.functions() if own else {}
        others = [t for t in tools if t.source != "function" and t.spec.name not in functions]
        tools = [Listed(f.spec, "function") for n, f in functions.items() if matches(n, own)]
        tools += others
    tools = live.with_fakes(tools, patterns)
    # What a new pattern names is unknown. A stand-in for it shows in the miss.
    known = {name for listed in _lists(recorded, turn) for name in listed.names}
    known |= {tool.spec.name for tool in tools}
    new = (ToolSpec(p, "It is not in the recording.", read_only=True) for p in patterns)
    return tools + [Listed(spec, "fake") for spec in new if spec.name not in known]


async def for_recording(
    recorded: Cassette | None, turn: int, patterns: tuple[str, ...], live: LiveTools
) -> list[Listed]:
    """The project's tools. A server that lists none here keeps those that were recorded."""
    tools = await live.real(patterns)
    listing = {live.server_of(tool.spec.name) for tool in tools} | {None}
    for tool in _recorded(recorded, turn, patterns) if recorded else ():
        if tool.source == "server" and live.server_of(tool.spec.name) not in listing:
            tools.append(tool)
    return live.with_fakes(tools, patterns)


def _recorded(recorded: Cassette, turn: int, patterns: tuple[str, ...]) -> list[Listed]:
    lists = _lists(recorded, turn)
    if same := next((listed for listed in lists if listed.names == patterns), None):
        return [tool.listed for tool in same.specs]
    by_name = {tool.name: tool for listed in reversed(lists) for tool in listed.specs}
    return [tool.listed for name, tool in by_name.items() if matches(name, patterns)]


def _lists(recorded: Cassette, turn: int) -> list[ToolList]:
    """From the turn with this index back to the first, and then those of later turns."""
    turns = [*reversed(recorded.turns[: turn + 1]), *recorded.turns[turn + 1 :]]
    return [listed for each in turns for listed in each.tools]


def _has_changed(recorded: Cassette, folder: Path) -> bool:
    """A folder that is gone has not: the recording stands in for it."""
    modules = (path for path in recorded.inputs if path.startswith("tools/"))
    then = {path: recorded.inputs[path] for path in modules if path.endswith(".py")}
    return tool_checksums(folder) not in ({}, then)
