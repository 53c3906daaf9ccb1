"""Turns a folder of safetensors weights into a quantised GGUF file, one tensor at a time.

llama.cpp's own converter needs PyTorch, which is larger than the model.
"""

import ctypes
import json
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from gguf import GGMLQuantizationType as Kind
from gguf.utility import LocalTensor, SafetensorsLocal
from rich.console import Console
from rich.progress import track

from router.errors import ConfigError
from router.models.embedded import machine
from router.text import Json

ARCHITECTURES = {
    "LlamaForCausalLM": gguf.MODEL_ARCH.LLAMA,
    "SmolLM3ForCausalLM": gguf.MODEL_ARCH.SMOLLM3,
    "GraniteForCausalLM": gguf.MODEL_ARCH.GRANITE,
}
USE_GGUF = "name a GGUF file or repository of this model instead"
_ROWS_AT_ONCE = 1024
_STORED_AS = {"BF16": np.uint16, "F16": np.float16, "F32": np.float32}


def check_convertible(config: Json) -> None:
    """Raise unless `config`, a config.json, is of a model that can be converted here."""
    name = "".join(config.get("architectures", ["unnamed"])[:1])
    if name not in ARCHITECTURES:
        raise ConfigError(f"its architecture, {name}, cannot be converted here; {USE_GGUF}")
    if _rope(config).get("rope_type", "default") != "default" or "quantization_config" in config:
        raise ConfigError(f"it has scaled positions or quantised weights; {USE_GGUF}")


def convert(folder: Path, target: Path) -> None:
    config = json.loads((folder / "config.json").read_bytes())
    check_convertible(config)
    architecture, layers = ARCHITECTURES[config["architectures"][0]], config["num_hidden_layers"]
    names, tensors = gguf.get_tensor_name_map(architecture, layers), {}
    for file in sorted(folder.glob("*.safetensors")):
        for stored, tensor in SafetensorsLocal(file).tensors.items():
            if not (name := names.get_name(stored, try_suffixes=(".weight", ".bias"))):
                raise ConfigError(f"it has the unknown tensor {stored}; {USE_GGUF}")
            tensors[name] = tensor
    if not tensors:
        raise ConfigError("it has neither .gguf nor .safetensors weights")
    writer = gguf.GGUFWriter(target, gguf.MODEL_ARCH_NAMES[architecture])
    _add_shape(writer, config)
    _add_vocabulary(writer, folder, tensors["token_embd.weight"].shape[0])
    kinds = {name: _kind(name, tensor.shape, layers) for name, tensor in tensors.items()}
    for name, tensor in tensors.items():
        shape = gguf.quant_shape_to_byte_shape(tensor.shape, kinds[name])
        writer.add_tensor_info(name, shape, np.dtype(np.uint8), int(np.prod(shape)), kinds[name])
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_ti_data_to_file()
    console = Console(stderr=True)
    shown = track(tensors.items(), "Converting", console=console, disable=not console.is_terminal)
    with ThreadPoolExecutor(machine.cores()) as pool:
        for name, tensor in shown:
            rows = _rows(name, tensor, config)
            parts = np.array_split(rows, len(rows) // _ROWS_AT_ONCE + 1)
            quantised = pool.map(partial(_quantised, kinds[name]), parts)
            writer.write_tensor_data(np.concatenate(list(quantised)))
    writer.close()


def _rope(config: Json) -> Json:
    return {"rope_theta": config.get("rope_theta", 10_000)} | (
        config.get("rope_parameters") or config.get("rope_scaling") or {}
    )


def _add_shape(writer: gguf.GGUFWriter, config: Json) -> None:
    heads = config["num_attention_heads"]
    head_size = config.get("head_dim") or config["hidden_size"] // heads
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(heads)
    writer.add_head_count_kv(config.get("num_key_value_heads") or heads)
    writer.add_key_length(head_size)
    writer.add_value_length(head_size)
    writer.add_rope_dimension_count(head_size)
    writer.add_rope_freq_base(_rope(config)["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    scales = {
        "attention_multiplier": writer.add_attention_scale,
        "embedding_multiplier": writer.add_embedding_scale,
        "residual_multiplier": writer.add_residual_scale,
        "logits_scaling": writer.add_logit_scale,
    }
    for key, add in scales.items():
        if key in config:
            add(config[key])


def _add_vocabulary(writer: gguf.GGUFWriter, folder: Path, size: int) -> None:
    tokenizer = json.loads((folder / "tokenizer.json").read_bytes())
    splitting = json.dumps(tokenizer["pre_tokenizer"])
    if tokenizer["model"]["type"] != "BPE" or "ByteLevel" not in splitting:
        raise ConfigError(f"its tokenizer is not a byte-level BPE; {USE_GGUF}")
    tokens = [(f"[PAD{number}]", gguf.TokenType.UNUSED) for number in range(size)]
    for text, number in tokenizer["model"]["vocab"].items():
        tokens[number] = text, gguf.TokenType.NORMAL
    for added in tokenizer["added_tokens"]:
        kind = gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
        tokens[added["id"]] = added["content"], kind
    writer.add_tokenizer_model("gpt2")
    # llama.cpp knows the ways of splitting a text by the names of models that use them.
    is_llama, is_smol = "p{N}{1,3}" in splitting, "Digits" in splitting
    writer.add_tokenizer_pre("llama-bpe" if is_llama else "smollm" if is_smol else "gpt-2")
    writer.add_token_list([text for text, _ in tokens])
    writer.add_token_types([kind for _, kind in tokens])
    special = gguf.SpecialVocab(folder, load_merges=True)
    special.add_special_token.setdefault("bos", False)
    special.add_to_gguf(writer, quiet=True)


def _kind(name: str, shape: tuple[int, ...], layers: int) -> Kind:
    """Four bits for most weights, and six where errors matter most, as in Q4_K_M."""
    if len(shape) == 1:
        return Kind.F32
    if shape[-1] % gguf.QK_K:
        return Kind.F16 if shape[-1] % 32 else Kind.Q8_0
    if not name.startswith("blk.") or "attn_v" in name:
        return Kind.Q6_K
    layer = int(name.split(".")[1])
    is_sensitive = min(layer, layers - 1 - layer) < layers // 8 or layer % 3 == 2
    return Kind.Q6_K if "ffn_down" in name and is_sensitive else Kind.Q4_K


def _rows(name: str, tensor: LocalTensor, config: Json) -> np.ndarray:
    """llama.cpp rotates neighbouring rows of a head, where these weights pair its two halves."""
    rows = tensor.mmap_bytes().view(_STORED_AS[tensor.dtype]).reshape(tensor.shape)
    if ".attn_q." in name or ".attn_k." in name:
        heads = config["num_attention_heads"]
        heads = heads if ".attn_q." in name else config.get("num_key_value_heads") or heads
        rows = rows.reshape(heads, 2, -1, *tensor.shape[1:]).swapaxes(1, 2).reshape(tensor.shape)
    return rows


def _quantised(kind: Kind, rows: np.ndarray) -> np.ndarray:
    if rows.dtype == np.uint16:  # A bfloat16 is the upper half of a float32.
        rows = (rows.astype(np.uint32) << 16).view(np.float32)
    rows = np.ascontiguousarray(rows, np.float32).reshape(-1, rows.shape[-1])
    packed = np.empty(gguf.quant_shape_to_byte_shape(rows.shape, kind), np.uint8)
    _quantize_chunk()(kind, rows.ctypes.data, packed.ctypes.data, 0, *rows.shape, None)
    return packed.reshape(-1)


@cache
def _quantize_chunk() -> Any:
    """From ggml's C interface, which the engine holds. The gguf package cannot write K-quants."""
    from xllamacpp import xllamacpp

    function = ctypes.CDLL(xllamacpp.__file__).ggml_quantize_chunk
    pointer, count = ctypes.c_void_p, ctypes.c_int64
    function.argtypes = ctypes.c_int, pointer, pointer, count, count, count, pointer
    function.restype = ctypes.c_size_t
    return function
