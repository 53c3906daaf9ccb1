"""A tiny llama with random weights, and a hub on loopback."""

import json
import struct
import threading
from hashlib import sha256
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import numpy as np

COMMIT = "c" * 40
MARKS = ["<|im_start|>", "<|im_end|>", "[INST]", "<think>", "</think>"]
TEMPLATE = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)


def tiny_llama():
    """The files of a model whose tokens are single bytes, and which writes letters or `<think>`."""
    printable = [*range(33, 127), *range(161, 173), *range(174, 256)]
    tokens = [*map(chr, printable), *map(chr, range(256, 324)), "ĀĀ"]
    added = [{"id": len(tokens) + n, "content": m, "special": n < 3} for n, m in enumerate(MARKS)]
    vocabulary = {token: number for number, token in enumerate(tokens)}
    tokenizer = {
        "pre_tokenizer": {"type": "ByteLevel"},
        "model": {"type": "BPE", "vocab": vocabulary, "merges": ["Ā Ā"]},
        "added_tokens": added,
    }
    config = {
        "architectures": ["LlamaForCausalLM"],
        "num_hidden_layers": 1,
        "num_attention_heads": 4,
        "num_key_value_heads": 1,
        "hidden_size": 256,
        "intermediate_size": 256,
        "rms_norm_eps": 1e-5,
        "max_position_embeddings": 1024,
    }
    texts = {
        "config.json": config,
        "tokenizer.json": tokenizer,
        "tokenizer_config.json": {"eos_token": MARKS[1], "chat_template": TEMPLATE},
    }
    files = {name: json.dumps(value).encode() for name, value in texts.items()}
    return files | {"model.safetensors": _weights(tokens + MARKS)}


def _weights(tokens):
    random = np.random.default_rng(0)
    rows = dict.fromkeys(("self_attn.q", "self_attn.o", "mlp.gate", "mlp.up", "mlp.down"), 256)
    rows |= {"self_attn.k": 64, "self_attn.v": 64}
    rows = {f"model.layers.0.{name}_proj": count for name, count in rows.items()}
    rows |= {"model.embed_tokens": len(tokens), "lm_head": len(tokens)}
    tensors = {name: random.normal(0, 0.1, (count, 256)) for name, count in rows.items()}
    tensors["lm_head"][[not "a" <= token <= "z" for token in tokens]] = 0
    # It would rather think than write an `a`.
    tensors["lm_head"][tokens.index("<think>")] = 9 * tensors["lm_head"][tokens.index("a")]
    for name in ("norm", "layers.0.input_layernorm", "layers.0.post_attention_layernorm"):
        tensors[f"model.{name}"] = np.ones(256)
    header, data = {}, b""
    for name, tensor in tensors.items():
        start, data = len(data), data + tensor.astype(np.float16).tobytes()
        place = {"shape": tensor.shape, "data_offsets": [start, len(data)]}
        header[f"{name}.weight"] = {"dtype": "F16", **place}
    head = json.dumps(header).encode().ljust(4088)
    return struct.pack("<Q", len(head)) + head + data


class Hub(ThreadingHTTPServer):
    """Serves `files` as any repository, and notes which were `fetched`. `stalls` on weights."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _HubHandler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.files, self.fetched, self.requests = {}, [], 0
        self.stalls, self.stalled = False, threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.005,), daemon=True).start()


class _HubHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        hub, path = self.server, urlsplit(self.path).path
        hub.requests += 1
        name = path.partition(f"/resolve/{COMMIT}/")[2]
        if name:
            body = hub.files[name]
        elif "/tree/" in path:
            sizes = {file: len(data) for file, data in hub.files.items()}
            tree = [{"type": "file", "path": f, "size": n, "oid": "0"} for f, n in sizes.items()]
            body = json.dumps(tree).encode()
        else:
            body = json.dumps({"id": "org/tiny", "sha": COMMIT}).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("ETag", sha256(body).hexdigest())
        self.send_header("X-Repo-Commit", COMMIT)
        self.end_headers()
        if self.command == "HEAD":
            return
        hub.fetched += [name] if name else []
        if hub.stalls and name.endswith(".safetensors"):
            hub.stalled.set()
            self.rfile.read(1)
        else:
            self.wfile.write(body)

    def do_HEAD(self):
        self.do_GET()

    def log_message(self, *_):
        pass
