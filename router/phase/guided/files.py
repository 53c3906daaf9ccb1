"""The steps that work on the workspace's files."""

from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from router.phase.decision import Decision
from router.phase.guided import notes
from router.phase.guided.guide import Guide, some, text
from router.phase.strict import STRING, one_of, record
from router.text import words
from router.tools.base import OpResult

MAX_CHANGES = 5
MAX_EARLIER_TOKENS, MAX_OLDER_TOKENS = 700, 200
# Each action, and the ops that it needs.
_ACTIONS = {
    "list": ("glob",),
    "show": ("read",),
    "look up": ("read",),
    "create": ("write",),
    "overwrite": ("read", "write"),
    "add": ("append",),
    "change": ("read", "edit"),
    "remove lines": ("read", "edit"),
    "rename": ("read", "write", "delete"),
    "delete file": ("delete",),
}
# What may be done though the message was not sorted as one about a file.
HARMLESS = ("show", "look up", "create", "add")


async def begin(guide: Guide, only: Collection[str] = ()) -> Decision | None:
    """What needs no sight of the file is done at once. For the rest, it is read first."""
    present = guide.artifact.workspace_files
    names_one = any("." in name and name.casefold() in guide.message.casefold() for name in present)
    others = () if names_one and not only else ("forget", "none")
    schema = record(action=one_of(*_ACTIONS, *others), path=text(200))
    chosen = await guide.ask("file", schema, files=present)
    action = chosen["action"]
    if action == "none" or (only and action not in only):
        return None
    if action == "forget":  # Words such as "delete" make a message seem to be about a file.
        return await notes.forget(guide)
    path = next((n for n in present if n.casefold() == chosen["path"].casefold()), chosen["path"])
    action = _as_meant(action, _readable(guide, path))
    if not set(needs := _ACTIONS[action]) <= set(guide.ops):
        return guide.tell("cannot_touch")
    if needs[0] in ("read", "glob"):
        if not guide.may_act:
            return guide.tell("cannot_touch")
        if action == "list":
            path = f"{path.rstrip('/')}/*" if _readable(guide, path) else "*"
        return guide.decision(action, "act", ops=[{"op": needs[0], "path": path}])
    if action == "delete file":
        return guide.tell("deleted", [{"op": "delete", "path": path}], path=path)
    return await _put(guide, needs[0], path)


def is_named(guide: Guide) -> bool:
    """Whether the message has the name of one of the agent's files, with or without its ending."""
    said = set(words(guide.message.casefold()))
    names = (words(Path(name).stem.casefold()) for name in guide.artifact.workspace_files)
    return any(name and said.issuperset(name) for name in names)


def _as_meant(action: str, found: Path | None) -> str:
    """The action that fits what is at its path. So a new file never replaces an old one."""
    if not found:
        return "create" if action == "overwrite" else action
    return {"create": "add", "list": "show"}.get(action, action) if found.is_file() else action


async def _put(guide: Guide, op: str, path: str, old: str = "") -> Decision:
    variables = {"path": path, "adds": op == "append", "old": old, "message": guide.message}
    earlier = guide.earlier(MAX_EARLIER_TOKENS)
    variables["older"] = guide.earlier(MAX_OLDER_TOKENS, back=2)
    written = await guide.ask("content", record(text=text()), earlier=earlier, **variables)
    content = written["text"].rstrip("\n") + "\n"
    ops = [{"op": op, "path": path, "content": content}]
    return guide.tell("added" if op == "append" else "wrote", ops, path=path, text=content)


async def go_on(guide: Guide) -> Decision | None:
    """What follows the read that `begin` asked for. None leaves it to the model to answer."""
    last = guide.steps[-1]
    action, results = last.decision.topic, last.results
    if action not in _ACTIONS or action == "look up" or results[0].op not in ("read", "glob"):
        return None
    read = results[0]
    is_whole = _is_whole(read)
    if action == "list":
        return guide.tell("files", names=read.content.splitlines(), more=not is_whole)
    if action == "show":
        return guide.tell("shown", path=read.path, text=read.content, more=not is_whole)
    if (file := _readable(guide, read.path)) and file.is_dir():
        return guide.tell("cannot_touch")
    if action in ("change", "remove lines"):
        return await _edit(guide, read, removes=action == "remove lines")
    if not is_whole:
        return guide.tell("too_long", path=read.path)
    if action == "rename":
        return await _rename(guide, read)
    return await _put(guide, "write", read.path, read.content)


async def _rename(guide: Guide, read: OpResult) -> Decision:
    path = (await guide.ask("rename", record(to=text(200)), path=read.path))["to"]
    if _readable(guide, path):
        return guide.tell("exists", path=path)
    ops = [
        {"op": "write", "path": path, "content": read.content},
        {"op": "delete", "path": read.path},
    ]
    return guide.tell("renamed", ops, path=read.path, to=path)


async def _edit(guide: Guide, read: OpResult, *, removes: bool) -> Decision:
    """The model picks among the lines, so it cannot touch one that it does not name."""
    lines = read.content.splitlines(True)
    unchanged = guide.tell("unchanged" if _is_whole(read) else "too_long", path=read.path)
    if not (numbers := _numbers(lines[:-1] if read.cut else lines)):
        return unchanged
    change = record(line=one_of(*numbers), becomes=one_of("") if removes else STRING)
    schema = record(changes=some(change, MAX_CHANGES))
    changes = []
    for found in (await guide.ask("edit", schema, path=read.path, lines=list(numbers)))["changes"]:
        line = lines[number := numbers[found["line"]]]
        old, new = "".join(line.splitlines()), found["becomes"]
        if old and old != new:
            lines[number] = new + line.removeprefix(old) if new else ""
            changes.append((old, new))
    if not changes:
        return unchanged
    # One edit of all that was read, since a line by itself may occur within another.
    op = {"op": "edit", "path": read.path, "old_string": read.content, "new_string": "".join(lines)}
    return guide.tell("edited", [op], path=read.path, changes=changes)


def _numbers(lines: list[str]) -> dict[str, int]:
    """The number of each line that is not blank, by its text. A repeat is marked as one."""
    numbers: dict[str, int] = {}
    for number, line in enumerate(lines):
        if line.strip():
            label = line.splitlines()[0]
            numbers[f"{label} (line {number + 1})" if label in numbers else label] = number
    return numbers


def _readable(guide: Guide, path: str) -> Path | None:
    """The file or folder, if there is one. Any other path is left for its op to refuse."""
    with suppress(OSError, ValueError):
        file = guide.grants.resolve(path)
        return file if not guide.grants.refusal("read", file) and file.exists() else None
    return None


def _is_whole(read: OpResult) -> bool:
    return not read.cut and read.next_offset is None
