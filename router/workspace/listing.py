"""The text of an index over a folder of Markdown files."""

import re
from collections.abc import Iterable, Mapping

_PLACEHOLDER = re.compile(r"\{([\w-]+)\}")


def is_listed(name: str) -> bool:
    return name.endswith(".md") and not name.startswith(".")


def one_line(value: object) -> str:
    text = ", ".join(map(str, value)) if isinstance(value, list) else str(value)
    return " ".join(text.split())


def index_line(template: str, fields: Mapping[str, object]) -> str:
    """Plain substitution: a model writes the template, so nothing in it is evaluated."""
    return _PLACEHOLDER.sub(lambda key: one_line(fields.get(key[1], "")), template.rstrip("\n"))


def index_text(header: str, lines: Iterable[str]) -> str:
    if header and not header.endswith("\n"):
        header += "\n"
    return header + "".join(f"{line}\n" for line in lines)
