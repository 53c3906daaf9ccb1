"""Picks one model among the GGUF files of a folder or a repository, by their names."""

import re
from collections.abc import Iterable

from router.errors import ConfigError, first

PREFERRED = ("Q4_K_M", "Q4_K_S", "Q4_0", "Q5_K_M", "Q6_K", "Q8_0")
_PART = re.compile(r"-\d{5}-of-(\d{5})\.gguf$")
_NO_MODEL = re.compile(r"mmproj|imatrix[^/-]*$", re.IGNORECASE)


def parts(name: str) -> list[str]:
    """All the files of the model that `name` belongs to, in order. llama.cpp opens the first."""
    if not (split := _PART.search(name)):
        return [name]
    stem, total = name[: split.start()], split[1]
    return [f"{stem}-{number:05}-of-{total}.gguf" for number in range(1, int(total) + 1)]


def choose(names: Iterable[str], quantisation: str = "") -> list[str]:
    """The files of the model with this quantisation, or a usual one. Empty if there is no GGUF."""
    found = {parts(name)[0] for name in names if name.endswith(".gguf")}
    models = sorted((n for n in found if not _NO_MODEL.search(n)), key=lambda n: (len(n), n))
    if not quantisation and len(models) < 2:
        return parts(models[0]) if models else []
    for wanted in [quantisation] if quantisation else PREFERRED:
        pattern = re.compile(rf"(^|[-._/]){re.escape(wanted)}([-./]|$)", re.IGNORECASE)
        for name in models:
            if pattern.search(name):
                return parts(name)
    there = ", ".join(first(models, 12)) or "none"
    raise ConfigError(
        f"it has no {quantisation or PREFERRED[0]} file. Put a colon and a quantisation after its"
        f" name; its GGUF models are: {there}"
    )
