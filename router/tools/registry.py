"""Finds the built-in tools: each class with a tag in a module of `builtin/`."""

import operator
from functools import cache, reduce
from importlib import import_module
from pkgutil import iter_modules
from typing import TYPE_CHECKING

from router.text import Json
from router.tools import builtin
from router.tools.base import Tool


def _discover() -> dict[str, type[Tool]]:
    """In the order of the modules' names, and then of the classes in each."""
    names = (module.name for module in iter_modules(builtin.__path__, f"{builtin.__name__}."))
    found = (value for name in names for value in vars(import_module(name)).values())
    tools = (value for value in found if isinstance(value, type) and issubclass(value, Tool))
    by_name: dict[str, type[Tool]] = {}
    # A class with no `run` is a base for others.
    for tool in (tool for tool in tools if tool.run is not Tool.run):
        if (name := tool.tool_name()) == tool.__name__:
            raise TypeError(f"{tool.__name__} needs a tag: its name in `allowed_ops`")
        if by_name.setdefault(name, tool) is not tool:
            raise TypeError(f"{tool.__name__} has the tag of {by_name[name].__name__}")
        if taken := [f for f in tool.__struct_fields__ if hasattr(Tool, f) and f != "arguments"]:
            raise TypeError(f"{tool.__name__}.{taken[0]} is Tool's: set it with no annotation")
    return by_name


TOOLS = _discover()

if TYPE_CHECKING:
    Op = Tool
else:
    Op = reduce(operator.or_, TOOLS.values())


def named(name: str) -> list[str]:
    """The tools that an item of `allowed_ops` stands for: one, a family, or none."""
    return [op for op, tool in TOOLS.items() if name in (op, tool.family)]


@cache
def required_arguments(name: str) -> list[str]:
    return [field.name for field in TOOLS[name].listed_fields() if field.required]


@cache
def described(names: tuple[str, ...]) -> Json:
    """The variables that tell a template of these ops."""
    ops = [tool for name, tool in TOOLS.items() if name in names]
    usages = [(op.family, usage) for op in ops if (usage := _usage(op))]
    return {
        "allowed_ops": names,
        "tools": [{"name": op.tool_name(), "family": op.family, "usage": _usage(op)} for op in ops],
        "file_usages": [usage for family, usage in usages if family == "file"],
        "other_usages": [usage for family, usage in usages if family not in ("file", "recall")],
        "has_data_access": any(op.access_mode() for op in ops),
    }


def _usage(tool: type[Tool]) -> str:
    if tool.description is not None:
        return tool.description and f"{tool.tool_name()} ({tool.description})"
    added = [name for name in required_arguments(tool.tool_name()) if name != tool.subject_key]
    return f"{tool.tool_name()} ({', '.join(added)})" if added else tool.tool_name()
