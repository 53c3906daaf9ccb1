"""Times one conversation's turns through the daemon while something slow goes on beside it."""

import fcntl
import http.client
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from pathlib import Path

from processes import model_server

TOKEN = "a-token-for-the-benchmark"
REYN = [sys.executable, "-m", "router"]
chance = random.Random(0)
WORDS = ["".join(chance.choices("abcdefghijklmnop", k=7)) for _ in range(5000)]


def prose(words: int) -> str:
    return " ".join(chance.choices(WORDS, k=words))


def write_project(root: Path, url: str) -> None:
    subprocess.run([*REYN, "init", "--project", root], check=True, stdout=subprocess.DEVNULL)
    owner = {"channel": "http.a", "agents": ["default"], "external_peers": ["me"]}
    settings = {
        "model": "gpt-6-luna",
        "api_base": url,
        "docs": ["docs"],
        "chat": {"max_history_messages": 20},
        "channels": {"http.a": {"port": 0, "tokens": {"me": "MINE"}}},
        "peer_groups": {"owner": owner | {"access": "write"}},
    }
    (root / "reyn.yaml").write_text(json.dumps(settings))
    for number in range(10_000):
        (folder := root / f"docs/{number % 100}").mkdir(parents=True, exist_ok=True)
        sections = (f"## {prose(3)}\n\n{prose(100)}\n\n" for _ in range(4))
        (folder / f"{number}.md").write_text("".join(sections))
    entries = [{"slug": f"project_{n}", "description": prose(12)} for n in range(4000)]
    (root / "entries.json").write_text(json.dumps({"entries": entries}))


def say(port: int, conversation: str, text: str) -> None:
    body = {"model": "default", "messages": [{"role": "user", "content": text}]}
    headers = {"Authorization": f"Bearer {TOKEN}", "X-Reyn-Conversation": conversation}
    connection = http.client.HTTPConnection("127.0.0.1", port)
    connection.request("POST", "/v1/chat/completions", json.dumps(body), headers)
    answer = connection.getresponse().read().decode()
    assert "fixed reply" in answer and "Error" not in answer, answer


def beside(port: int, title: str, work: Callable[[], object]) -> None:
    """A turn every 20 ms for as long as `work` runs, and for two seconds more."""
    took, times = [], []

    def timed_work() -> None:
        started = time.perf_counter()
        work()
        took.append(time.perf_counter() - started)
        time.sleep(2)

    (thread := threading.Thread(target=timed_work)).start()
    while thread.is_alive():
        start = time.perf_counter()
        say(port, "other", "hello")
        times.append((time.perf_counter() - start) * 1000)
        time.sleep(0.02)
    figures = f"{len(times)} | {statistics.median(times):.0f} ms | {max(times):.0f} ms"
    print(f"| {title} | {took[0]:.1f} s | {figures} |", flush=True)


def main(root: Path, port: int) -> None:
    def save_under_a_held_lock() -> None:
        with open(root / ".reyn/memory/.lock") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            threading.Timer(3, fcntl.flock, (lock, fcntl.LOCK_UN)).start()
            say(port, "saver", "remember a second fact")

    def import_entries() -> None:
        command = [*REYN, "memory", "import", "entries.json"]
        subprocess.run(command, cwd=root, check=True, stdout=subprocess.DEVNULL)

    say(port, "other", "remember a fact")
    print("| Beside it | Which takes | Turns | Median | Slowest |\n|---|---|---|---|---|")
    beside(port, "Nothing", lambda: None)
    beside(port, "A save that waits for a held lock", save_under_a_held_lock)
    beside(port, "A first search of 10,000 documents", lambda: say(port, "s", f"search {WORDS[0]}"))
    beside(port, "`reyn memory import` of 4,000 entries", import_entries)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, model_server() as url:
        write_project(root := Path(folder), url)
        options = {"env": os.environ | {"MINE": TOKEN}, "stderr": subprocess.PIPE, "text": True}
        with subprocess.Popen([*REYN, "daemon"], cwd=root, **options) as daemon:
            try:
                main(root, int(daemon.stderr.readline().rpartition(":")[2].partition("/")[0]))
            finally:
                daemon.terminate()
