"""Profiles, topologies, and the registry that says who may send to whom."""

import re

from router.errors import InputError


def check_name(name: str) -> None:
    if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,31}", name):
        rule = "use 1 to 32 of a-z, 0-9, _ and -, starting with a-z or 0-9"
        raise InputError(f"'{name}' cannot be a name: {rule}")
