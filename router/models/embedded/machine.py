"""What this machine can give a model: cores, memory and disk, within a container's limits."""

import math
import os
import shutil
from pathlib import Path

import psutil

from router.errors import ConfigError
from router.settings import STRONGER_MODEL

_CGROUP = Path("/sys/fs/cgroup")


def cores() -> int:
    """The threads worth running. llama.cpp slows badly with more than there are real cores."""
    counts = [psutil.cpu_count(logical=False) or os.cpu_count() or 1]
    if hasattr(os, "sched_getaffinity"):
        counts.append(len(os.sched_getaffinity(0)))
    for quota in (_limits("cpu.max"), _limits("cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us")):
        if len(quota) == 2:
            counts.append(math.ceil(quota[0] / quota[1]))
    return min(counts)


def require_memory(weight_bytes: float) -> None:
    """Raise unless weights of this size fit, with their context and the prompt cache."""
    needed = 1.3 * weight_bytes + 1.2e9
    installed = psutil.virtual_memory().total + psutil.swap_memory().free
    memory = min([installed, *_limits("memory.max", "memory/memory.limit_in_bytes")])
    if needed > memory:
        raise ConfigError(
            f"this model needs about {needed / 1e9:.1f} GB of RAM, and there are"
            f" {memory / 1e9:.1f}. Try `--model local/HuggingFaceTB/SmolLM2-360M-Instruct`,"
            f" or a hosted model: {STRONGER_MODEL}"
        )


def require_disk(folder: Path, needed: float) -> None:
    if needed > (free := shutil.disk_usage(folder).free):
        raise ConfigError(
            f"it needs {needed / 1e9:.1f} GB of disk in {folder.parent}, and {free / 1e9:.1f} are"
            " free. Make room, or set XDG_CACHE_HOME to a folder on a larger disk"
        )


def _limits(*names: str) -> list[int]:
    """The numbers in these cgroup files. Where there is no limit, they hold `max` or -1."""
    paths = [_CGROUP / name for name in names if os.access(_CGROUP / name, os.R_OK)]
    return [int(word) for path in paths for word in path.read_text().split() if word.isdigit()]
