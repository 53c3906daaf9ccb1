"""Writes docs/commands.md from the command's own help: python -m tests.command_reference"""

from router.cli.main import reyn
from tests.support import CHECKOUT

PAGE = CHECKOUT / "docs/commands.md"
HEAD = """# Commands

Generated from the commands' own help by `uv run python -m tests.command_reference`.

Results go to stdout, and progress and errors to stderr. The exit code is 0, 1 for a failure or
refusal, or 2 for wrong usage. `--project DIR` names the project's folder; the default is the
nearest one with a `reyn.yaml`. `--json` prints JSON. For completion in bash, add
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
        if not flags.startswith("-"):
            flags = flags.upper()
            usage.append(flags if parameter.required else f"[{flags}]")
        elif flags in ("--json", "--project"):
            usage += ["[--json]"] if flags == "--json" else []
            continue
        value = parameter.to_info_dict()["default"]
        default = f"Default: {value}." if value else ""
        choices = ", ".join(getattr(parameter.type, "choices", ()))
        said = (parameter.help, choices and f"One of {choices}.", default)
        if said := " ".join(filter(None, said)):
            rows.append(f"| `{flags}` | {said} |")
        elif flags.startswith("-"):
            rows.append(f"| `{flags}` | |")
    table = "\n".join(["| Argument | Meaning |", "|---|---|", *rows]) + "\n" if rows else ""
    yield f"## `{' '.join(usage)}`\n\n{command.help}\n\n{table}".rstrip() + "\n"


def reference():
    return "\n".join([HEAD, *sections(reyn, "reyn")])


if __name__ == "__main__":
    PAGE.write_text(reference())
