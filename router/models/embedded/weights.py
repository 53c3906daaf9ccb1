"""Fetches and quantises an embedded model once, and keeps the copy.

That work runs as `python -m` of this module. It needs several times the memory that chatting
does and holds the GIL throughout, so only a child process gives the memory back and obeys Ctrl-C.
"""

import asyncio
import os
import re
import shutil
import sys
from hashlib import sha256
from pathlib import Path

from platformdirs import user_cache_path

from router.errors import ConfigError, log, missing_extra
from router.settings import STRONGER_MODEL
from router.storage import files, locks

QUANTISATION = "Q6K"
# Peak memory as a multiple of the weights' size on disk.
_TO_QUANTISE = 3.0
_TO_RUN = 3.8
_WANTED = ["*.json", "*.safetensors", "*.jinja"]


async def quantised_folder(source: str, root: Path) -> Path:
    """The copy of `source`, a hub id or a folder taken from `root`; made on first need."""
    if advice := missing_extra("the embedded model", "local"):
        raise ConfigError(f"{advice}. Or name another model in reyn.yaml")
    identity = source
    if (folder := root / os.path.expanduser(source)).is_dir():
        source = str(folder.resolve())
        identity = f"{source}{[files.signature(p) for p in sorted(folder.glob('*.safetensors'))]}"
    elif not re.fullmatch(r"\w[\w.-]*(/\w[\w.-]*)?", source):
        raise ConfigError(f"local/{source}: neither a folder nor a Hugging Face model id")
    name = f"{Path(source).name}-{QUANTISATION}-{sha256(identity.encode()).hexdigest()[:8]}"
    target = user_cache_path("reyn-router") / "models" / name
    if not target.is_dir():
        await _prepare_in_child(source, target)
    _require_memory(target, "*.uqff", _TO_RUN, "run")
    return target


async def _prepare_in_child(source: str, target: Path) -> None:
    verb = "Reading" if Path(source).is_absolute() else "Downloading"
    notice = "%s %s and quantising it takes a few minutes, once. The copy is kept in %s"
    log.info(notice, verb, source, target)
    child = await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", "-m", __name__, source, str(target)),
        stdin=asyncio.subprocess.DEVNULL,
        stdout=asyncio.subprocess.PIPE,
        env={"RUST_LOG": "off", **os.environ},
        process_group=0,
    )
    try:
        said, _ = await child.communicate()
    finally:
        if child.returncode is None:
            child.kill()
            await child.wait()
    if child.returncode:
        reason = said.decode(errors="replace").strip() or "it was killed, perhaps for lack of RAM"
        raise ConfigError(f"could not prepare {source}: {reason}")


def _require_memory(folder: Path, pattern: str, factor: float, verb: str) -> None:
    import psutil

    needed = factor * sum(path.stat().st_size for path in folder.glob(pattern))
    memory = psutil.virtual_memory().total + psutil.swap_memory().free
    if needed > memory:
        raise ConfigError(
            f"this model needs about {needed / 1e9:.1f} GB of RAM to {verb}, and there are"
            f" {memory / 1e9:.1f}. Try `--model local/HuggingFaceTB/SmolLM2-360M-Instruct`,"
            f" or a hosted model: {STRONGER_MODEL}"
        )


def _prepare(source: str, target: Path) -> None:
    import mistralrs
    from huggingface_hub import snapshot_download

    with locks.locked_blocking(target.with_name(f"{target.name}.lock")):
        if target.is_dir():
            return
        if not Path(source).is_absolute():
            source = snapshot_download(source, allow_patterns=_WANTED, ignore_patterns=["*/*"])
        if not any(Path(source).glob("*.safetensors")):
            raise ConfigError("it has no .safetensors weights")
        _require_memory(Path(source), "*.safetensors", _TO_QUANTISE, "quantise")
        partial = target.with_name(f"{target.name}.partial")
        shutil.rmtree(partial, ignore_errors=True)
        partial.mkdir()
        which = mistralrs.Which.Plain(model_id=source, write_uqff=str(partial / "model.uqff"))
        mistralrs.Runner(which, in_situ_quant=QUANTISATION, token_source="none")  # type: ignore[arg-type]
        partial.rename(target)


if __name__ == "__main__":
    try:
        _prepare(sys.argv[1], Path(sys.argv[2]))
    except Exception as error:  # Whatever went wrong, the parent shows it as one message.
        print(" ".join(str(error).split()))
        sys.exit(1)
