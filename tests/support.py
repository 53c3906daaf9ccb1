"""A project on disk, and a model server on loopback."""

import json
import os
import subprocess
import sys
import threading
import time
from collections import deque
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import yaml

from router import Project
from router.scaffold import create_project
from router.testing import ScriptedModel, reply

CHECKOUT = Path(__file__).parent.parent


class Site:
    def __init__(self, root):
        self.root = root
        self.model = None
        create_project(root)

    def write(self, path, content):
        file = self.root / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content.encode() if isinstance(content, str) else content)
        return file

    def read(self, path):
        return (self.root / path).read_text()

    def settings(self, **values):
        current = yaml.safe_load(self.read("reyn.yaml")) or {}
        self.write("reyn.yaml", yaml.safe_dump(current | values))

    def agents(self, *names, **fields):
        for name in names:
            profile = {"name": name, "role": f"The {name} role", **fields}
            self.write(f".reyn/agents/{name}/profile.yaml", yaml.safe_dump(profile))

    def topology(self, name, kind, members, leader=None):
        data = {"name": name, "kind": kind, "members": members, "leader": leader}
        self.write(f".reyn/topologies/{name}.yaml", yaml.safe_dump(data))

    def entry(self, slug, name, description, body="", folder=".reyn/memory"):
        head = f"name: {name}\ndescription: {description}\ntype: {slug.partition('_')[0]}"
        return self.write(f"{folder}/{slug}.md", f"---\n{head}\n---\n\n{body}\n")

    def phase(self, name, **fields):
        head = yaml.safe_dump({"name": name, "prompt": f"{name}.j2", **fields})
        self.write(f"phases/{name}.md", f"---\n{head}---\n")

    def history(self, agent="default"):
        lines = self.read(f".reyn/agents/{agent}/history.jsonl").split("\n")
        return [json.loads(line) for line in lines if line]

    def events(self, *types):
        files = (self.root / ".reyn/events").rglob("*.jsonl")
        found = [json.loads(line) for file in files for line in file.read_bytes().splitlines()]
        found.sort(key=lambda event: event["timestamp"])
        return [event for event in found if not types or event["type"] in types]

    def stored_text(self):
        files = (path for path in (self.root / ".reyn").rglob("*") if path.is_file())
        return "\n".join(path.read_text() for path in files)

    async def send(
        self, text, *script, agent="default", conversation="main", on_text=None, **others
    ):
        """One turn. With no script, the model in the settings answers."""
        self.model = ScriptedModel(*script, **others) if script else None
        async with Project.open(self.root, model=self.model) as project:
            return await project.session(agent, conversation).send(text, on_text=on_text)

    def reyn(self, *arguments, **options):
        return reyn(*arguments, cwd=self.root, **options)


def reyn(*arguments, cwd, stdin="", python=()):
    return subprocess.run(
        [sys.executable, *python, "-m", "router", *map(str, arguments)],
        cwd=cwd,
        input=stdin,
        capture_output=True,
        text=True,
        timeout=60,
        env={**os.environ, "PYTHONDONTWRITEBYTECODE": ""},
    )


class ModelServer(ThreadingHTTPServer):
    """Answers each request with the next of `responses`; the last one repeats.

    A response is a decision, raw content, or a function of the handler.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.responses = deque([reply("hello")])
        self.requests = []
        self.headers = []
        self.times = []

    def answer(self, *responses):
        self.responses = deque(responses)

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.005,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), ConnectionError):
            raise


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        self.body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        server.requests.append(self.body)
        server.headers.append({**self.headers, "path": self.path})
        server.times.append(time.monotonic())
        response = server.responses.popleft() if len(server.responses) > 1 else server.responses[0]
        if callable(response):
            response(self)
        else:
            self.complete(json.dumps(response) if isinstance(response, dict) else response)

    def complete(self, content, finish_reason="stop", **message):
        usage = {"prompt_tokens": 100, "completion_tokens": 10}
        if self.body.get("stream"):
            self.stream(content or "")
            self.chunk({"choices": [{"delta": {}, "finish_reason": finish_reason}]})
            self.chunk({"choices": [], "usage": usage})
            self.wfile.write(b"data: [DONE]\n\n")
        else:
            choice = {"message": {"content": content, **message}, "finish_reason": finish_reason}
            self.json(200, {"choices": [choice], "usage": usage})

    def json(self, status, payload, **headers):
        self.start(status, "application/json", **headers)
        self.wfile.write(json.dumps(payload).encode())

    def stream(self, content):
        self.start(200, "text/event-stream")
        for start in range(0, len(content), 5):
            self.chunk({"choices": [{"delta": {"content": content[start : start + 5]}}]})

    def chunk(self, payload):
        self.wfile.write(f"data: {json.dumps(payload)}\r\n\r\n".encode())

    def start(self, status, content_type, **headers):
        self.send_response(status)
        for name, value in {"Content_Type": content_type, **headers}.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()

    def log_message(self, *_):
        pass


def http_error(status, message="no", **headers):
    return lambda handler: handler.json(status, {"error": {"message": message}}, **headers)
