"""Times each command and interface in a new project, and in one with 1,000 agents."""

import asyncio
import json
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import daemon
import past
from processes import install_project, model_server

COMMANDS = [
    "--help",
    "chat -m hello",
    "chat -m hello --record chat.yaml",
    "cassette verify chat.yaml",
    "agent list",
    "agent show default",
    "topology graph",
    "memory list",
    "memory recall budget",
    "memory export",
    "prompts show",
    "events --chain last",
    "events --agent default",
    "events --filter tool_executed",
    "events --since 1d",
    "events",
    "cases",
    "eval cases.csv --no-cache",
    "cost --by day",
    "doctor",
]
TURN = ["user_message_received", "llm_called", "llm_response_received", "turn_completed"]
TURNS = 500
PYTHON_TURNS = f"""
import asyncio, time, router
async def main():
    async with router.Project.open() as project:
        await project.session().send("hello")
        started = time.perf_counter()
        for _ in range({TURNS}):
            assert (await project.session().send("hello")).ok
        print((time.perf_counter() - started) / {TURNS})
asyncio.run(main())
"""
TESTS = """
import pytest
@pytest.mark.parametrize("case", range(20))
def test_turn(case, reyn_project):
    reyn_project.script("Hello")
    assert reyn_project.send("hello").ok
"""


def create(root: Path, url: str) -> None:
    group = {"channel": "http.main", "agents": ["agent0"], "external_peers": ["me"]}
    settings = {
        "model": "gpt-6-luna",
        "api_base": url,
        "channels": {"http.main": {"port": 0, "tokens": {"me": "BENCH_TOKEN"}}},
        "peer_groups": {"owner": group | {"access": "write"}},
    }
    for name in ("default", "agent0"):
        (home := root / ".reyn/agents" / name).mkdir(parents=True)
        (home / "profile.yaml").write_text(f"name: {name}\nrole: Helps\nchannels: [http.main]\n")
    (root / "reyn.yaml").write_text(json.dumps(settings))
    (root / ".env").write_text(f"BENCH_TOKEN={daemon.TOKEN}\n")
    (root / "test_turn.py").write_text(TESTS)
    rows = (f"hello {number},default\n" for number in range(100))
    (root / "cases.csv").write_text("message,route\n" + "".join(rows))


def grow(root: Path) -> None:
    """200 teams of 5, 10,000 entries, and 250 turns for each agent: a million events."""
    agents = ["default", *(f"agent{number}" for number in range(999))]
    (root / ".reyn/topologies").mkdir()
    for start in range(0, len(agents), 5):
        team = {"kind": "team", "members": agents[start : start + 5], "leader": agents[start]}
        (root / f".reyn/topologies/team{start}.yaml").write_text(json.dumps(team))
    past.write_entries(root, 10_000)
    (root / ".reyn/spend").mkdir()
    for name in agents:
        if not (home := root / ".reyn/agents" / name).exists():
            home.mkdir()
            (home / "profile.yaml").write_text(f"name: {name}\nrole: Helps with {name}\n")
        (folder := root / f".reyn/events/agents/{name}/chat/2026-01").mkdir(parents=True)
        with (folder / "2026-01-01.jsonl").open("w") as log:
            for number in range(1000):
                data = {"chain_id": f"{name}-{number // 4:04}", "agent": name, "text": f"{number}"}
                event = {"type": TURN[number % 4], "timestamp": "2026-01-01T00:00:00+00:00"}
                log.write(json.dumps(event | {"data": data}) + "\n")
        call = {"day": "2026-01-01", "agent": name, "model": "gpt-6-luna"}
        with (root / ".reyn/spend/2026-01.jsonl").open("a") as ledger:
            ledger.write(250 * (json.dumps(call | {"input_tokens": 9, "output_tokens": 9}) + "\n"))
    written = time.time() - 30 * 86400
    for path in root.glob(".reyn/events/**/*.jsonl"):
        os.utime(path, (written, written))


def command_time(command: list, root: Path) -> str:
    samples = []
    for _ in range(4):
        started = time.perf_counter()
        quiet = subprocess.DEVNULL
        subprocess.run(command, cwd=root, check=True, stdout=quiet, stderr=quiet)
        samples.append(time.perf_counter() - started)
    return f"{statistics.median(samples[1:]):.2f} s"


def python_time(installed: Path, root: Path) -> str:
    seconds = subprocess.check_output([installed / "python", "-c", PYTHON_TURNS], cwd=root)
    return f"{1000 * float(seconds):.1f} ms"


def http_time(installed: Path, root: Path) -> str:
    process, url = daemon.start_daemon(installed / "reyn", root)
    try:
        asyncio.run(daemon.converse(url, "warm", 1, conversations=1))
        started = time.perf_counter()
        asyncio.run(daemon.converse(url, "timed", TURNS, conversations=1))
        return f"{1000 * (time.perf_counter() - started) / TURNS:.1f} ms"
    finally:
        process.terminate()
        process.wait()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, model_server() as url:
        installed = install_project(Path(scratch, "venv"), "pytest")
        roots = [Path(scratch, "new"), Path(scratch, "large")]
        for root in roots:
            create(root, url)
        grow(roots[1])
        print("| | New project | Large project |\n|---|---|---|")

        def row(title: str, measure, *arguments) -> None:
            times = (measure(*arguments, root) for root in roots)
            print(f"| {title} | {' | '.join(times)} |", flush=True)

        for command in COMMANDS:
            row(f"`reyn {command}`", command_time, [installed / "reyn", *command.split()])
        row("20 tests with `reyn_project`", command_time, [installed / "pytest", "test_turn.py"])
        row("A turn in Python", python_time, installed)
        row("A turn over HTTP", http_time, installed)
