"""The child process in which llama.cpp's server runs.

    python -m router.models.embedded.server WEIGHTS SOCKET STARTS

It listens on a Unix socket alone, in a folder that only its user can enter.
"""

import sys
from pathlib import Path

import xllamacpp

from router.models.embedded import machine
from router.models.embedded.lifetime import end_with_parent

CONTEXT_TOKENS = 8192
PROMPT_CACHE_MIB = 900


def _parameters(weights: str, socket: str, starts: str) -> xllamacpp.CommonParams:
    params = xllamacpp.CommonParams()
    params.model.path = weights
    params.hostnames = [socket]
    params.slot_save_path = f"{starts}/"
    params.ui = False
    params.verbosity = 1  # Errors only.
    params.enable_reasoning = 0
    params.n_parallel = 1
    params.n_ctx = CONTEXT_TOKENS
    params.cpuparams.n_threads = params.cpuparams_batch.n_threads = machine.cores()
    # Weights are repacked for the CPU, so a mapped file would be in memory twice.
    params.load_mode = xllamacpp.llama_load_mode.LLAMA_LOAD_MODE_NONE
    params.cache_ram_mib = PROMPT_CACHE_MIB
    params.n_ctx_checkpoints = 4
    # Otherwise a prompt that is somewhat like the last is not looked for in the cache.
    params.slot_prompt_similarity = 0
    # A cancelled call stops only between batches.
    params.n_batch = params.n_ubatch = 128
    return params


if __name__ == "__main__":
    watcher = end_with_parent(Path(sys.argv[2]).parent)
    server = xllamacpp.Server(_parameters(*sys.argv[1:]))
    watcher.join()
