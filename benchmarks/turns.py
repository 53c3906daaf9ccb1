"""Times this project beside the peers, each in its own environment and fastest variant."""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
from collections import defaultdict
from itertools import product
from pathlib import Path

from harness import PROMPTS, REPLY_MARK, Setup
from ours import give_tools, write_project
from processes import HERE, PEERS, install_project, interleaved, interpreter_for, model_server

OURS = {"reyn-router": "default", "reyn-router through litellm": "litellm"}
TOOL_COUNTS = (1, 20, 200)
COLUMNS = {
    "Start to reply, ms": ("cold", "first_reply_ms"),
    "Plain turn, ms": ("plain", "median_ms"),
    "Saving turn, ms": ("remember", "median_ms"),
    "Consulting turn, ms": ("delegate", "median_ms"),
    "Turns a second": ("throughput", "turns_per_s"),
    "Peak memory, MiB": ("cold", "peak_rss_mib"),
    "Bytes sent, plain turn": ("plain", "request_bytes_per_turn"),
}


def chat_command(installed: Path, root: Path, url: str, variant: str) -> list:
    """`reyn chat -m`, in a project like the one that ours.py makes."""
    root.mkdir()
    write_project(root, url, variant)
    return [installed / "reyn", "chat", "-m", PROMPTS["plain"], "--project", root]


def measured(*command: object) -> dict:
    figures = json.loads(subprocess.check_output(list(map(str, command))))
    assert not figures["errors"], (command, figures["errors"])
    return figures


def print_table(titles: list[str], table: dict[str, list[float]]) -> None:
    print(f"| | {' | '.join(titles)} |\n{'|---' * (len(titles) + 1)}|")
    for name, row in table.items():
        print(f"| {name} | {' | '.join(f'{x:.2f}' if x < 30 else f'{x:,.0f}' for x in row)} |")
    ratios = []
    for column, title in enumerate(titles):
        ours, *peers = (table[name][column] for name in table if "litellm" not in name)
        ratios.append(ours / max(peers) if title == "Turns a second" else min(peers) / ours)
    print(f"| **Against the best peer** | {' | '.join(f'**{x:.1f}x**' for x in ratios)} |\n")


def tool_turns(scratch: Path, installed: Path, url: str, rounds: int) -> None:
    """A turn that calls one of so many tools; then the start of a chat that calls none."""
    drivers = {"reyn-router": (installed / "python", HERE / "ours.py")}
    for script in sorted(HERE.glob("tool_*.py")):
        name = script.stem.removeprefix("tool_").replace("_", "-")
        drivers[name] = interpreter_for(script), script
    columns = {
        f"{kind}, of {n}, ms": (kind, n) for kind in ("Function", "MCP") for n in TOOL_COUNTS
    }
    samples = defaultdict(list)
    for _, (kind, count), name in product(range(rounds), columns.values(), drivers):
        variant = kind.lower() if kind == "MCP" or name == "reyn-router" else "default"
        options = "--variant", variant, "--tools", count, "--turns", 200 if count < 200 else 40
        figures = measured(*drivers[name], "tool", "--base-url", url, *options)
        samples[name, kind, count].append(figures["median_ms"])
    medians = {n: [statistics.median(samples[n, *c]) for c in columns.values()] for n in drivers}
    print_table(list(columns), medians)

    starts = {"no tools": chat_command(installed, scratch / "none", url, "default")}
    for variant, count in product(("function", "mcp"), TOOL_COUNTS):
        root = scratch / f"{variant}{count}"
        starts[f"{variant}, {count}"] = chat_command(installed, root, url, variant)
        give_tools(root, Setup(url, root, variant, count), installed / "python")
    for name, timing in interleaved(starts, 2 * rounds + 3, REPLY_MARK).items():
        print(f"Start to reply with {name}: {timing['first_reply_ms']:.0f} ms")


def turns(scratch: Path, installed: Path, instant: str, slow: str, rounds: int) -> None:
    drivers = {
        name: [installed / "python", HERE / "ours.py", "--variant", v] for name, v in OURS.items()
    }
    for peer, variant in PEERS.items():
        script = HERE / f"peer_{peer}.py"
        drivers[peer.replace("_", "-")] = [interpreter_for(script), script, "--variant", variant]

    starts = {name: [*driver, "cold", "--base-url", instant] for name, driver in drivers.items()}
    starts |= {n: chat_command(installed, scratch / v, instant, v) for n, v in OURS.items()}
    samples = defaultdict(list)
    for name, timing in interleaved(starts, 2 * rounds + 1, REPLY_MARK, "first_turn_ms").items():
        samples[name, "cold"].append(timing)
    for _ in range(rounds):
        for scenario in ("plain", "remember", "delegate", "throughput"):
            url = slow if scenario == "throughput" else instant
            for name, driver in drivers.items():
                samples[name, scenario].append(measured(*driver, scenario, "--base-url", url))

    table = {
        name: [
            statistics.median(s[key] for s in samples[name, run]) for run, key in COLUMNS.values()
        ]
        for name in drivers
    }
    print_table(list(COLUMNS), table)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--only", choices=["turns", "tools"])
    options = parser.parse_args()
    os.environ["PYTHONPATH"] = str(HERE)  # A project's tools import order_tools.
    with tempfile.TemporaryDirectory() as folder, model_server() as now, model_server(50) as later:
        programs = install_project(Path(folder) / "venv", "mcp")
        if options.only != "tools":
            turns(Path(folder), programs, now, later, options.rounds)
        if options.only != "turns":
            tool_turns(Path(folder), programs, now, options.rounds)
