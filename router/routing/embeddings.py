"""Sentence vectors from a small ONNX model. Needs the extra `tune`."""

from collections.abc import Sequence
from functools import cache
from hashlib import sha256
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy

from router.errors import ConfigError, log
from router.storage import files

MODEL = "Xenova/all-MiniLM-L6-v2"
MAX_TOKENS = 128


def _fetch(name: str) -> str:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    if isinstance(kept := try_to_load_from_cache(MODEL, name), str):
        return kept
    log.info("Downloading %s, once.", MODEL)
    try:
        return hf_hub_download(MODEL, name)
    except Exception as error:  # The hub's client raises its HTTP library's errors too.
        raise ConfigError(f"could not download {MODEL}: {error}") from None


@cache
def _model() -> tuple[Any, Any]:
    import onnxruntime
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(_fetch("tokenizer.json"))
    tokenizer.no_padding()
    tokenizer.enable_truncation(MAX_TOKENS)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return tokenizer, onnxruntime.InferenceSession(_fetch("onnx/model.onnx"), options)


def embed(text: str) -> Any:
    """One at a time, so that a text's vector does not depend on its batch."""
    tokenizer, session = _model()
    ids = numpy.array([tokenizer.encode(text[: 20 * MAX_TOKENS]).ids])
    inputs = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
    vector = session.run(None, inputs)[0][0].mean(axis=0)
    return vector / numpy.linalg.norm(vector)


def closeness(text: str, directions: Sequence[Sequence[int]]) -> float:
    """The cosine between `text` and the nearest of `directions`."""
    matrix = numpy.array(directions)
    return float((matrix @ embed(text) / numpy.linalg.norm(matrix, axis=1)).max())


class VectorIndex:
    """The vectors of some texts, cached on disk and searched by cosine."""

    def __init__(self, texts: Sequence[str], cache_folder: Path) -> None:
        digest = sha256(repr((MODEL, texts)).encode()).hexdigest()
        path = cache_folder / f"vectors-{digest[:16]}.npy"
        try:
            self._vectors = numpy.load(path, allow_pickle=False)
        except (OSError, ValueError, EOFError):
            self._vectors, stored = numpy.array([embed(text) for text in texts]), BytesIO()
            numpy.save(stored, self._vectors)
            files.replace(path, stored.getvalue(), sync=False)

    def ranked(self, query: str, limit: int) -> list[int]:
        order = numpy.argsort(-(self._vectors @ embed(query)), kind="stable")
        return [int(position) for position in order[:limit]]
