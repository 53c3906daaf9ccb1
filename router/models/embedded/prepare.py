"""The child process that downloads and converts weights.

    python -m router.models.embedded.prepare SOURCE QUANTISATION SCRATCH TARGET

A process of its own gives its memory back, and can be stopped at any moment.
"""

import json
import os
import sys
from contextlib import suppress
from pathlib import Path

import huggingface_hub as hub
from huggingface_hub.errors import RepositoryNotFoundError

from router.errors import ConfigError
from router.models.embedded import gguf_files, machine
from router.models.embedded.convert import check_convertible, convert
from router.models.embedded.lifetime import end_with_parent

# The size of quantised weights, as a share of the 16-bit ones.
_QUANTISED = 0.32
_INDEX = "model.safetensors.index.json"


def _prepare(source: str, quantisation: str, scratch: Path, target: Path) -> None:
    made = scratch / "made"
    made.mkdir()
    folder = Path(source) if os.path.isabs(source) else None
    if not (folder or quantisation):
        folder = _in_hub_cache(source)
    folder = folder or _download(source, quantisation, scratch)
    if downloaded := list(scratch.rglob("*.gguf")):
        for file in downloaded:
            file.rename(made / file.name)
    else:
        size = _QUANTISED * sum(file.stat().st_size for file in folder.glob("*.safetensors"))
        machine.require_memory(size)
        machine.require_disk(scratch, size)
        print(f"Converting it to {size / 1e9:.1f} GB.", file=sys.stderr)
        convert(folder, made / "model.gguf")
    for file in made.iterdir():
        with file.open("rb") as whole:
            os.fsync(whole)
    made.rename(target)


def _in_hub_cache(repository: str) -> Path | None:
    """The folder of safetensors weights that the user already has, if it is whole."""
    config = hub.try_to_load_from_cache(repository, "config.json")
    if not isinstance(config, str):
        return None
    folder, shards = Path(config).parent, ["model.safetensors"]
    if (folder / _INDEX).exists():
        shards = json.loads((folder / _INDEX).read_bytes())["weight_map"].values()
    needed = {"tokenizer.json", "tokenizer_config.json", *shards}
    return folder if all((folder / name).exists() for name in needed) else None


def _download(repository: str, quantisation: str, folder: Path) -> Path:
    """Fetch one GGUF model, or else what conversion needs. The hub's cache gains nothing."""
    commit = hub.model_info(repository).sha
    tree = hub.list_repo_tree(repository, revision=commit, recursive=True)
    sizes = {entry.path: entry.size for entry in tree if isinstance(entry, hub.RepoFile)}

    def fetch(name: str) -> Path:
        cached = hub.try_to_load_from_cache(repository, name, revision=commit)
        if isinstance(cached, str):
            with suppress(OSError):  # A link cannot cross disks.
                os.link(os.path.realpath(cached), folder / name)
                return folder / name
        return Path(hub.hf_hub_download(repository, name, revision=commit, local_dir=folder))

    names, converted = gguf_files.choose(sizes, quantisation), 0.0
    if not names:
        top = [name for name in sizes if "/" not in name and name != "config.json"]
        weights = [name for name in top if name.endswith(".safetensors")]
        if not weights or "config.json" not in sizes:
            raise ConfigError("it has neither .gguf weights, nor .safetensors with a config.json")
        check_convertible(json.loads(fetch("config.json").read_bytes()))
        names = [name for name in top if name.endswith((".json", ".jinja"))] + weights
        converted = _QUANTISED * sum(sizes[name] for name in weights)
    size = sum(sizes[name] for name in names)
    machine.require_memory(converted or size)
    machine.require_disk(folder, size + converted)
    print(f"Downloading {size / 1e9:.1f} GB.", file=sys.stderr)
    for name in names:
        fetch(name)
    return folder


def _reason(error: Exception) -> str:
    if isinstance(error, RepositoryNotFoundError):
        return "no such file, folder or repository is open to you; a gated one needs HF_TOKEN"
    detail = " ".join(str(error).split())
    if isinstance(error, ConfigError):
        return detail
    return f"it could not be fetched or converted ({type(error).__name__}: {detail})"


if __name__ == "__main__":
    source, quantisation, scratch, target = sys.argv[1:]
    end_with_parent(Path(scratch))
    try:
        _prepare(source, quantisation, Path(scratch), Path(target))
    except Exception as error:  # Whatever went wrong, the parent shows it as one message.
        print(_reason(error))
        sys.exit(1)
