"""Times this project beside the peers, each in its own environment and fastest variant."""

import argparse
import json
import statistics
import subprocess
import tempfile
from collections import defaultdict
from pathlib import Path

from harness import PROMPTS, REPLY_MARK
from ours import write_project
from processes import HERE, PEERS, install_project, interleaved, interpreter_for, model_server

OURS = {"reyn-router": "default", "reyn-router through litellm": "litellm"}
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


def main(scratch: Path, instant: str, slow: str, rounds: int) -> None:
    installed = install_project(scratch / "venv")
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
        for scenario in (*PROMPTS, "throughput"):
            url = slow if scenario == "throughput" else instant
            for name, driver in drivers.items():
                figures = json.loads(
                    subprocess.check_output([*driver, scenario, "--base-url", url])
                )
                assert not figures["errors"], (name, figures["errors"])
                samples[name, scenario].append(figures)

    table = {
        name: [
            statistics.median(s[key] for s in samples[name, run]) for run, key in COLUMNS.values()
        ]
        for name in drivers
    }
    print(f"| | {' | '.join(COLUMNS)} |\n{'|---' * (len(COLUMNS) + 1)}|")
    for name, row in table.items():
        print(f"| {name} | {' | '.join(f'{x:.2f}' if x < 30 else f'{x:,.0f}' for x in row)} |")
    ratios = []
    for column, title in enumerate(COLUMNS):
        ours, *peers = (table[name][column] for name in table if "litellm" not in name)
        ratios.append(ours / max(peers) if title == "Turns a second" else min(peers) / ours)
    print(f"| **Against the best peer** | {' | '.join(f'**{x:.1f}x**' for x in ratios)} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    with tempfile.TemporaryDirectory() as folder, model_server() as now, model_server(50) as later:
        main(Path(folder), now, later, parser.parse_args().rounds)
