"""Times each command in a new project, and in one with 1,000 agents and a million events."""

import json
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import past
from processes import install_project, model_server

COMMANDS = [
    "--help",
    "chat -m hello",
    "agent list",
    "agent show default",
    "topology list",
    "topology graph",
    "memory list",
    "memory recall budget",
    "memory export",
    "prompts show",
    "events --chain last",
    "events --agent default",
    "events --filter tool_executed",
    "cases",
    "cost",
    "doctor",
]
TURN = ["user_message_received", "llm_called", "llm_response_received", "turn_completed"]


def grow(root: Path) -> None:
    """200 teams of 5, 10,000 entries, and 250 turns for each agent."""
    agents = ["default", *(f"agent{number}" for number in range(1, 1000))]
    (root / ".reyn/topologies").mkdir()
    for start in range(0, len(agents), 5):
        team = {"kind": "team", "members": agents[start : start + 5], "leader": agents[start]}
        (root / f".reyn/topologies/team{start}.yaml").write_text(json.dumps(team))
    past.write_entries(root, 10_000)
    for name in agents:
        (home := root / ".reyn/agents" / name).mkdir(exist_ok=True)
        (home / "profile.yaml").write_text(f"name: {name}\nrole: Helps with {name}\n")
        (folder := root / f".reyn/events/agents/{name}/chat/2026-01").mkdir(parents=True)
        with (folder / "2026-01-01.jsonl").open("w") as log:
            for number in range(1000):
                data = {
                    "chain_id": f"{name}-{number // 4:04}",
                    "agent": name,
                    "text": f"hi {number}",
                }
                event = {"type": TURN[number % 4], "timestamp": "2026-01-01T00:00:00+00:00"}
                log.write(json.dumps(event | {"data": data}) + "\n")


def seconds(command: list, root: Path) -> float:
    samples = []
    for _ in range(4):
        started = time.perf_counter()
        subprocess.run(command, cwd=root, check=True, capture_output=True)
        samples.append(time.perf_counter() - started)
    return statistics.median(samples[1:])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, model_server() as url:
        reyn, roots = install_project(Path(scratch, "venv")) / "reyn", []
        for size in ("small", "large"):
            roots.append(Path(scratch, size))
            init = [reyn, "init", "--model", "gpt-4o-mini", "--api-base", url]
            subprocess.run([*init, "--project", roots[-1]], check=True, capture_output=True)
        grow(roots[1])
        print("| Command | New project | Large project |\n|---|---|---|")
        for command in COMMANDS:
            times = (f"{seconds([reyn, *command.split()], root):.2f} s" for root in roots)
            print(f"| `reyn {command}` | {' | '.join(times)} |", flush=True)
