"""Loads the daemon on loopback: 1,000 conversations over 50 agents, and a model at 50 ms."""

import argparse
import asyncio
import json
import os
import random
import subprocess
import tempfile
import time
from collections import Counter
from pathlib import Path

import aiohttp
import psutil
from processes import HERE, PEERS, install_project, interpreter_for, model_server

AGENTS = [f"agent{number}" for number in range(50)]
CONVERSATIONS = 1000
TOKEN = "a-token-for-the-benchmark"


def write_project(root: Path, url: str) -> None:
    group = {"channel": "http.main", "agents": AGENTS, "external_peers": ["me"], "access": "write"}
    settings = {
        "model": "gpt-6-luna",
        "api_base": url,
        "chat": {"max_history_messages": 20},
        "channels": {"http.main": {"port": 0, "tokens": {"me": "BENCH_TOKEN"}}},
        "peer_groups": {"owner": group},
    }
    (topologies := root / ".reyn/topologies").mkdir(parents=True)
    (root / "reyn.yaml").write_text(json.dumps(settings))
    for name in AGENTS:
        (home := root / ".reyn/agents" / name).mkdir(parents=True)
        (home / "profile.yaml").write_text(f"name: {name}\nrole: Helps\nchannels: [http.main]\n")
    for start in range(0, len(AGENTS), 5):
        team = {"kind": "team", "members": AGENTS[start : start + 5], "leader": AGENTS[start]}
        (topologies / f"team{start}.yaml").write_text(json.dumps(team))


def start_daemon(reyn: Path, root: Path) -> tuple[psutil.Popen, str]:
    environment = {**os.environ, "BENCH_TOKEN": TOKEN}
    daemon = psutil.Popen([reyn, "daemon"], cwd=root, env=environment, stderr=subprocess.PIPE)
    return daemon, daemon.stderr.readline().decode().split()[-1]


async def converse(url: str, tag: str, turns: int, conversations: int = CONVERSATIONS):
    """The messages answered in each conversation, and how many ended in a broken connection."""
    answered, broken = {number: [] for number in range(conversations)}, Counter()

    async def talk(client: aiohttp.ClientSession, number: int) -> None:
        headers = {"Authorization": f"Bearer {TOKEN}", "X-Reyn-Conversation": f"c{number}"}
        for turn in range(turns):
            text = f"echo {number} {tag} {turn}"
            body = {"model": AGENTS[number % 50], "messages": [{"role": "user", "content": text}]}
            try:
                async with client.post(
                    f"{url}/chat/completions", json=body, headers=headers
                ) as got:
                    reply = (await got.json())["choices"][0]["message"]["content"]
            except aiohttp.ClientError:
                broken["connections"] += 1
                return
            assert reply == text, f"a crossed reply: {reply!r} for {text!r}"
            answered[number].append(text)

    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as client:
        await asyncio.gather(*(talk(client, number) for number in answered))
    return answered, broken["connections"]


def check_histories(root: Path, answered: dict[int, list[str]]) -> None:
    """Each acknowledged reply is stored once, in order, in one conversation of its own."""
    stored = {}
    for path in root.glob(".reyn/agents/*/conversations/*.jsonl"):
        lines = [json.loads(line) for line in path.read_bytes().splitlines()]
        assert [line["seq"] for line in lines] == list(range(1, len(lines) + 1)), path
        if replies := [line["text"] for line in lines if line["role"] == "agent"]:
            (number,) = {int(text.split()[1]) for text in replies}
            assert len(set(replies)) == len(replies), path
            stored[number] = replies
    for number, texts in answered.items():
        acknowledged = set(texts)
        assert [text for text in stored.get(number, []) if text in acknowledged] == texts, number


def soak(reyn: Path, root: Path, turns: int) -> None:
    daemon, url = start_daemon(reyn, root)
    everything = {number: [] for number in range(CONVERSATIONS)}
    try:
        for batch in range(10):
            started = time.perf_counter()
            answered, broken = asyncio.run(converse(url, f"b{batch}", turns // CONVERSATIONS // 10))
            rate = sum(map(len, answered.values())) / (time.perf_counter() - started)
            assert not broken
            for number, texts in answered.items():
                everything[number] += texts
            time.sleep(0.3)
            size = daemon.memory_info().rss / 2**20
            done = sum(map(len, everything.values()))
            print(
                f"{done:>7,} turns: {rate:.0f} a second, {size:.0f} MiB, {daemon.num_fds()} files"
            )
    finally:
        daemon.terminate()
        daemon.wait()
    check_histories(root, everything)


def kills(reyn: Path, root: Path) -> None:
    chance, everything, reported = random.Random(3), {number: [] for number in range(100)}, 0

    async def life(tag: str):
        daemon, url = start_daemon(reyn, root)
        asyncio.get_running_loop().call_later(chance.uniform(0.3, 0.9), daemon.kill)
        try:
            return await converse(url, tag, 1000, len(everything))
        finally:
            daemon.kill()
            daemon.wait()

    for number in range(20):
        answered, broken = asyncio.run(life(f"life{number}"))
        reported += broken
        for conversation, texts in answered.items():
            everything[conversation] += texts
    check_histories(root, everything)
    count = sum(map(len, everything.values()))
    print(f"20 kills: {count:,} answered and stored, {reported:,} told by a broken connection")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=100_000)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, model_server(50) as base_url:
        command = install_project(Path(folder, "venv")) / "reyn"
        for name in ("soak", "kills"):
            write_project(Path(folder, name), base_url)
        soak(command, Path(folder, "soak"), arguments.turns)
        kills(command, Path(folder, "kills"))
        for peer, variant in PEERS.items():
            script = HERE / f"peer_{peer}.py"
            run = [interpreter_for(script), script, "throughput", "--base-url", base_url]
            figures = json.loads(subprocess.check_output([*run, "--variant", variant]))
            print(f"{peer}, in process, 200 conversations: {figures['turns_per_s']:.0f} a second")
