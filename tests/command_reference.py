"""Writes docs/commands.md from the command's own help: python -m tests.command_reference"""

import re
from typing import Literal, get_args, get_origin, get_type_hints

from router.cli.main import COMMANDS, load
from tests.support import CHECKOUT

PAGE = CHECKOUT / "docs/commands.md"
COMMON = {"--json": "[--json]", "--model": "[--model NAME]", "--project": ""}
HEAD = """# Commands

Generated from the commands' own help by `uv run python -m tests.command_reference`.

Results go to stdout, and progress and errors to stderr. The exit code is 0, 1 for a failure or
refusal, 2 for wrong usage, 130 after Ctrl-C, or 141 if a pipe closed. `--project DIR` names the
project's folder; the default is the nearest one with a `reyn.yaml`. `--model` takes a key of
`models`, or a name such as openai/gpt-6-luna. `--json` prints JSON.

For completion in bash, add
`eval "$(_REYN_COMPLETE=bash_source reyn)"` to its start-up file; for zsh, use `zsh_source`.
"""


def choices_of(hint):
    if get_origin(hint) is Literal:
        return get_args(hint)
    return [choice for inner in get_args(hint) for choice in choices_of(inner)]


def sections(command, name):
    for child_name, child in getattr(command, "commands", {}).items():
        yield from sections(child, f"{name} {child_name}")
    if hasattr(command, "commands"):
        return
    usage, rows, hints = [name], [], get_type_hints(command.callback)
    for parameter in command.params:
        flags = ", ".join(parameter.opts)
        if flags in COMMON:
            usage += [COMMON[flags]] if COMMON[flags] else []
            continue
        if not flags.startswith("-"):
            flags = (parameter.metavar or flags).upper()
            usage.append(flags if parameter.required else f"[{flags}]")
        elif not parameter.is_flag:
            flags += f" {parameter.metavar or 'VALUE'}"
            usage += [flags] if parameter.required else []
        value = parameter.default
        choices = ", ".join(choices_of(hints[parameter.name]))
        said = (
            re.sub(r" \[default: (.*)\]", r"Default: \1.", parameter.help or ""),
            choices and f"One of {choices}.",
            value and f"Default: {value}.",
        )
        if said := " ".join(filter(None, said)):
            rows.append(f"| `{flags}` | {said} |")
    table = "\n".join(["| Argument | Meaning |", "|---|---|", *rows]) + "\n" if rows else ""
    yield f"## `{' '.join(usage)}`\n\n{command.help}\n\n{table}".rstrip() + "\n"


def reference():
    return "\n".join(
        [HEAD, *(part for name in COMMANDS for part in sections(load(name), f"reyn {name}"))]
    )


if __name__ == "__main__":
    PAGE.write_text(reference())
