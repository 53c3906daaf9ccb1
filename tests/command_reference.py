"""Writes docs/commands.md from the command's own help: python -m tests.command_reference"""

import re

from router.cli.main import reyn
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


def sections(command, name):
    for child_name, child in getattr(command, "commands", {}).items():
        yield from sections(child, f"{name} {child_name}")
    if hasattr(command, "commands"):
        return
    usage, rows = [name], []
    for parameter in command.params:
        flags = ", ".join(parameter.opts)
        if flags in COMMON:
            usage += [COMMON[flags]] if COMMON[flags] else []
            continue
        if not flags.startswith("-"):
            flags = flags.upper()
            usage.append(flags if parameter.required else f"[{flags}]")
        elif not parameter.is_flag:
            flags += f" {parameter.metavar or 'VALUE'}"
            usage += [flags] if parameter.required else []
        value = parameter.to_info_dict()["default"]
        choices = ", ".join(getattr(parameter.type, "choices", ()))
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
    return "\n".join([HEAD, *sections(reyn, "reyn")])


if __name__ == "__main__":
    PAGE.write_text(reference())
