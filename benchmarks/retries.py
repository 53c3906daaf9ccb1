"""Counts repeated edits and untrue answers, under client time-outs and `kill -9` of the daemon.

Each turn appends its own line, for the openai client with its default retries.
"""

import json
import os
import random
import re
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import openai

TURNS, CLIENTS = 200, 4
TOKEN = "a-token-for-the-benchmark"
REYN = [sys.executable, "-m", "router"]
chance = random.Random(int(sys.argv[1]) if len(sys.argv) > 1 else 0)


class Model(BaseHTTPRequestHandler):
    """Appends in one call or in two, by turns, and takes up to 150 ms for each."""

    def do_POST(self):
        request = self.rfile.read(int(self.headers["Content-Length"]))
        last = json.loads(request)["messages"][-1]["content"]
        number = int(re.findall(r"Add line (\d+)", last)[-1])
        decision = {"intent": "reply", "reply_text": f"Added {number}."}
        if "Use these results" not in last:
            decision["ops"] = [{"op": "append", "path": "log.txt", "content": f"{number}\n"}]
            decision["intent"] = "act" if number % 2 else "reply"
        time.sleep(chance.uniform(0, 0.15))
        choice = {"message": {"content": json.dumps(decision)}, "finish_reason": "stop"}
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"choices": [choice]}).encode())

    def log_message(self, *_):
        pass


def write_project(root: Path, model_port: int, port: int) -> None:
    subprocess.run([*REYN, "init", "--project", root], check=True, stdout=subprocess.DEVNULL)
    owner = {"channel": "http.a", "agents": ["default"], "external_peers": ["me"]}
    settings = {
        "model": "gpt-6-luna",
        "api_base": f"http://127.0.0.1:{model_port}/v1",
        "chat": {"max_history_messages": 10},
        "channels": {"http.a": {"port": port, "tokens": {"me": "MINE"}}},
        "peer_groups": {"owner": owner | {"access": "write"}},
    }
    (root / "reyn.yaml").write_text(json.dumps(settings))


def keep_killing(root: Path, done: threading.Event, kills: list[None]) -> None:
    while not done.is_set():
        command, env = [*REYN, "daemon"], os.environ | {"MINE": TOKEN}
        with subprocess.Popen(command, cwd=root, env=env, stderr=subprocess.PIPE) as daemon:
            daemon.stderr.readline()
            done.wait(chance.uniform(0.3, 2.5))
            daemon.kill()
            kills.append(None)


def ask(client: openai.OpenAI, number: int) -> str | None:
    headers = {"X-Reyn-Conversation": str(number % 7)} if number % 3 else {}
    try:
        answer = client.chat.completions.create(
            model="default",
            messages=[{"role": "user", "content": f"Add line {number}"}],
            extra_headers=headers,
            timeout=chance.uniform(0.05, 0.4),
        )
    except openai.APIError:
        return None
    return answer.choices[0].message.content


def main() -> None:
    model = ThreadingHTTPServer(("127.0.0.1", 0), Model)
    model.handle_error = lambda *_: None
    threading.Thread(target=model.serve_forever, daemon=True).start()
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    sent, kills, done = [], [], threading.Event()
    counting = openai.DefaultHttpxClient(event_hooks={"request": [sent.append]})
    url = f"http://127.0.0.1:{port}/v1"
    client = openai.OpenAI(base_url=url, api_key=TOKEN, http_client=counting)
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(CLIENTS + 1) as pool:
        write_project(root := Path(folder), model.server_port, port)
        killer = pool.submit(keep_killing, root, done, kills)
        answers = list(pool.map(lambda number: ask(client, number), range(TURNS)))
        done.set()
        killer.result()
        log = root / ".reyn/agents/default/workspace/log.txt"
        made = Counter(map(int, log.read_text().split()))
    got = {number: text for number, text in enumerate(answers) if text}
    unsure = [number for number, text in got.items() if "may have happened" in text]
    untrue = [
        n for n, text in got.items() if n not in unsure and (text, made[n]) != (f"Added {n}.", 1)
    ]
    twice = [number for number, count in made.items() if count > 1]
    print(f"{TURNS} turns, {len(sent) - TURNS} retries, {len(kills)} kills")
    print(f"answers: {len(got)}, of which 'may have happened': {len(unsure)}")
    print(f"edits made twice: {len(twice)}; untrue answers: {len(untrue)}")
    sys.exit(bool(twice or untrue))


if __name__ == "__main__":
    main()
