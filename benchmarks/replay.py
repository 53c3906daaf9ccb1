"""Times whole pytest runs of recorded tests: ours, and pytest-recording with the openai SDK."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from harness import server_stats
from processes import HERE, install_project, interleaved, interpreter_for, model_server

RUNS = 7


def compare(tests: int, folder: Path, ours: Path, url: str) -> None:
    os.environ.update(REPLAY_BASE_URL=url, REPLAY_TESTS=str(tests))
    sides = {
        "ours": (ours / "python", "--reyn-record=all"),
        "peer": (interpreter_for(HERE / "replay_suite_peer.py"), "--record-mode=once"),
    }
    commands = {}
    for side, (python, record) in sides.items():
        (home := folder / side).mkdir(parents=True)
        suite = shutil.copy(HERE / f"replay_suite_{side}.py", home)
        commands[side] = [python, "-m", "pytest", "-qx", "-p", "no:cacheprovider", suite]
        if side == "ours":
            init = [ours / "reyn", "init", "--model", "gpt-6-luna", "--api-base", url]
            subprocess.run(init, cwd=home, check=True, capture_output=True)
        subprocess.run([*commands[side], record], check=True, capture_output=True)
    recorded = server_stats(url)["requests"]
    seconds = {side: t["exit_ms"] / 1000 for side, t in interleaved(commands, RUNS, ".").items()}
    assert server_stats(url)["requests"] == recorded, "a replay called the model"
    ratio = seconds["peer"] / seconds["ours"]
    print(f"| {tests} | {seconds['ours']:.2f} s | {seconds['peer']:.2f} s | {ratio:.1f}x |")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, model_server() as base_url:
        os.chdir(scratch)
        installed = install_project(Path(scratch, "venv"), "pytest==9.2.0")
        print("| Tests | reyn-router | pytest-recording | Ratio |\n|---|---|---|---|")
        for count in (1, 200):
            compare(count, Path(scratch, str(count)), installed, base_url)
