"""Loads the daemon with 100,000 people of 20 facts each, 1,000 of them at once, and erases one.

The owner has 20 facts too, and their 1,000 conversations are the measure of a person's turn.
"""

import argparse
import asyncio
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import aiohttp
from daemon import TOKEN, start_daemon
from processes import model_server

from router.access.people import Person, enrol
from router.memory.entry import Fact
from router.memory.layer import Layer
from router.storage.layout import Layout

ACTIVE, FACTS = 1000, 20
CHANNEL = "http.main/me"


def write_project(layout: Layout, url: str, people: int) -> None:
    group = {"channel": "http.main", "agents": ["default"], "external_peers": ["me"]}
    settings = {
        "model": "gpt-6-luna",
        "api_base": url,
        "chat": {"max_history_messages": 20},
        "channels": {"http.main": {"port": 0, "tokens": {"me": "BENCH_TOKEN"}}},
        "peer_groups": {"backend": group | {"access": "write", "end_users": True}},
    }
    layout.home("default").mkdir(parents=True)
    (layout.home("default") / "profile.yaml").write_text("name: default\n")
    (layout.root / "reyn.yaml").write_text(json.dumps(settings))
    with (owners := Layer(layout.state / "memory")).locked():
        for number in range(FACTS):
            fact = Fact(name=f"Fact {number}", description=f"The user's thing {number} is blue")
            entry, _ = owners.entry_for(fact)
            owners.write(f"{entry.slug}.md", entry.text())
    texts = {file.name: file.read_bytes() for file in owners.folder.iterdir()}
    for number in range(people):
        enrol(layout, person := Person(f"user{number}", CHANNEL))
        os.mkdir(folder := f"{layout.person(person.key)}/memory")
        for name, text in texts.items():
            with open(f"{folder}/{name}", "wb", 0) as file:
                file.write(text)


async def talk(url: str, turns: int, first_user: int | None, conversation: str) -> None:
    """With no `first_user`, they are the owner's conversations."""

    async def converse(client: aiohttp.ClientSession, number: int) -> None:
        headers = {"Authorization": f"Bearer {TOKEN}"}
        headers["X-Reyn-Conversation"] = f"{conversation}-{number}"
        user = None if first_user is None else f"user{first_user + number}"
        for turn in range(turns):
            text = f"echo {user} {turn}"
            body = {"model": "default", "messages": [{"role": "user", "content": text}]}
            posted = client.post(
                f"{url}/chat/completions", json=body | {"user": user}, headers=headers
            )
            async with posted as got:
                assert (await got.json())["choices"][0]["message"]["content"] == text

    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as client:
        await asyncio.gather(*(converse(client, number) for number in range(ACTIVE)))


def measure(reyn: Path, root: Path, rounds: int, turns: int, stride: int) -> None:
    """Each round has 1,000 people who are new to the daemon. Its CPU time is a turn's cost.

    Their first turn, which reads their memory from disk, is timed apart from those that follow.
    """
    daemon, url = start_daemon(reyn, root)

    def milliseconds(first_user: int | None, conversation: str, turns: int) -> float:
        before = sum(daemon.cpu_times()[:2])
        asyncio.run(talk(url, turns, first_user, conversation))
        return 1000 * (sum(daemon.cpu_times()[:2]) - before) / (ACTIVE * turns)

    ratios = []
    try:
        for number in range(rounds):
            whose = None, number * stride
            first = [milliseconds(who, f"r{number}", 1) for who in whose]
            owner, person = (milliseconds(who, f"r{number}", turns) for who in whose)
            ratios.append(person / owner)
            print("a first turn: owner {:.2f} ms, person {:.2f} ms".format(*first))
            time.sleep(0.3)
            held = f"{daemon.memory_info().rss / 2**20:.0f} MiB, {daemon.num_fds()} files"
            print(f"a later one: owner {owner:.2f} ms, person {person:.2f} ms; {held}", flush=True)
        print(f"a person's later turn costs {statistics.median(ratios):.2f}x the owner's")
        started = time.perf_counter()
        subprocess.run([reyn, "people", "erase", "user7", "--yes"], cwd=root, check=True)
        print(f"erasing one took {time.perf_counter() - started:.1f} s")
    finally:
        daemon.terminate()
        daemon.wait()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--people", type=int, default=100_000)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--turns", type=int, default=5)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, model_server(50) as base_url:
        write_project(project := Layout(Path(folder)), base_url, arguments.people)
        folders = (project.people, *project.people.glob("*"), *project.people.glob("*/*"))
        print(f"the longest listing has {max(len(os.listdir(f)) for f in folders)} names")
        command, apart = (
            Path(sys.executable).with_name("reyn"),
            arguments.people // arguments.rounds,
        )
        measure(command, project.root, arguments.rounds, arguments.turns, apart)
