"""Plain helpers beside the test kit, and a model server on loopback."""

import asyncio
import json
import os
import shutil
import subprocess
import sys
import threading
import time
from collections import deque
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import yaml
from typer.testing import CliRunner

from router import Project, RouterError
from router.cli.main import app
from router.testing import reply
from router.text import estimate_tokens as estimate_tokens

CHECKOUT = Path(__file__).parent.parent


def cli(folder, *arguments, stdin="", python=()):
    """Run the `reyn` command as a process, in `folder`."""
    return subprocess.run(
        [sys.executable, *python, "-m", "router", *map(str, arguments)],
        cwd=folder,
        input=stdin,
        capture_output=True,
        text=True,
        timeout=60,
        env={**os.environ, "PYTHONDONTWRITEBYTECODE": ""},
    )


def invoke(*arguments):
    """Run the command in this process. Returns its stdout, and what it failed with or None."""
    done = CliRunner().invoke(app, list(map(str, arguments)))
    if not isinstance(done.exception, RouterError | SystemExit | None):
        raise done.exception
    return done.stdout, done.exception


def printed(sandbox, *arguments):
    """The stdout of a command run in this process, on the sandbox. A failure is raised."""
    stdout, failure = invoke("--project", sandbox.root, *arguments)
    if failure:
        raise failure
    return stdout


def send_anew(root, text, model=None, agent=None, conversation="main", **options):
    """One turn as after a restart, and free of a sandbox's confinement to its folder."""

    async def turn():
        async with Project.open(root, model=model) as project:
            return await project.session(agent, conversation).send(text, **options)

    return asyncio.run(turn())


def copy_to(sandbox, folder):
    """The project in an ordinary folder: a sandbox may lie under /dev, which agents are denied."""
    return shutil.copytree(sandbox.root, folder, symlinks=True)


def write_phase(sandbox, name, **fields):
    head = yaml.safe_dump({"name": name, "prompt": f"{name}.j2", **fields})
    sandbox.write(f"phases/{name}.md", f"---\n{head}---\n")


def write_entry(sandbox, slug, name, description, body="", folder=".reyn/memory"):
    """An entry as a person would write it: under any slug, and with the index left alone."""
    head = f"name: {name}\ndescription: {description}\ntype: {slug.partition('_')[0]}"
    sandbox.write(f"{folder}/{slug}.md", f"---\n{head}\n---\n\n{body}\n")


def read(sandbox, path):
    return (sandbox.root / path).read_text()


def json_lines(sandbox, pattern):
    """The lines of the matching files as stored. A damaged one fails, where the kit skips it."""
    files = sorted(sandbox.root.glob(pattern))
    return [json.loads(line) for file in files for line in file.read_bytes().splitlines()]


def stored_text(sandbox):
    files = (path for path in (sandbox.root / ".reyn").rglob("*") if path.is_file())
    return "\n".join(path.read_text() for path in files)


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
