"""Finds the GGUF file for what follows `local/`, and has it made if there is none yet."""

import asyncio
import os
import re
import shutil
import sys
import tempfile
from hashlib import sha256
from pathlib import Path

from platformdirs import user_cache_path

from router.errors import ConfigError, log
from router.models.embedded import gguf_files, machine
from router.storage import files, locks

_REPOSITORY = re.compile(r"(?:hf\.co/|huggingface\.co/)?(\w[\w.-]*(?:/\w[\w.-]*)?)")


def cache_folder() -> Path:
    return user_cache_path("reyn-router")


async def gguf_file(name: str, root: Path) -> Path:
    """The weights of `name`: a file or a folder taken from `root`, or a hub repository."""
    try:
        paths = await _find(name, root)
        if missing := [path for path in paths if not path.is_file()]:
            raise ConfigError(f"there is no file {missing[0]}")
        machine.require_memory(sum(path.stat().st_size for path in paths))
    except ConfigError as error:
        raise ConfigError(f"local/{name}: {error}") from None
    return paths[0]


async def _find(name: str, root: Path) -> list[Path]:
    source, _, quantisation = name.partition(":")
    if os.path.exists(root / os.path.expanduser(name)):
        source, quantisation = name, ""
    quantisation = quantisation.removesuffix("latest")
    path = (root / os.path.expanduser(source)).absolute()
    if path.is_dir():
        if found := _in_folder(path, quantisation):
            return found
        versions = [files.signature(file) for file in sorted(path.glob("*.safetensors"))]
        if not versions:
            raise ConfigError("it has neither .gguf nor .safetensors weights")
        return await _prepared(str(path.resolve()), "", str(versions))
    if path.is_file() or source.endswith(".gguf"):
        return [Path(part) for part in gguf_files.parts(str(path))]
    if repository := _REPOSITORY.fullmatch(source):
        return await _prepared(repository[1], quantisation.upper())
    raise ConfigError("it is not a file, a folder or a Hugging Face repository")


def _in_folder(folder: Path, quantisation: str = "") -> list[Path]:
    return [folder / name for name in gguf_files.choose(os.listdir(folder), quantisation)]


async def _prepared(source: str, quantisation: str, version: str = "") -> list[Path]:
    """Our own copy. Its folder appears only once it is whole."""
    digest = sha256(f"{source}:{quantisation}:{version}".encode()).hexdigest()[:8]
    target = cache_folder() / "models" / f"{Path(source).name}-{digest}"
    if not target.is_dir():
        log.info("Preparing %s takes a few minutes, once. It is kept in %s", source, target)
        async with locks.locked(target.with_name(f"{target.name}.lock")):
            for abandoned in target.parent.glob(f"{target.name}.partial-*"):
                shutil.rmtree(abandoned, ignore_errors=True)
            if not target.is_dir():
                await _prepare_in_child(source, quantisation, target)
    if not (found := _in_folder(target)):
        raise ConfigError(f"its copy is incomplete: delete {target} to have it made again")
    return found


async def _prepare_in_child(source: str, quantisation: str, target: Path) -> None:
    with tempfile.TemporaryDirectory(prefix=f"{target.name}.partial-", dir=target.parent) as work:
        child = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", f"{__package__}.prepare"),
            *(source, quantisation, work, str(target)),
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            process_group=0,
        )
        assert child.stdin and child.stdout
        try:
            said = await child.stdout.read()
        except asyncio.CancelledError:
            child.kill()
            raise
        finally:
            await child.wait()
            child.stdin.close()
    if child.returncode:
        reason = said.decode(errors="replace").strip()
        raise ConfigError(reason or "its preparation was killed, perhaps for lack of RAM")
