"""Times turns and start-up as memory and history grow, beside the fastest peers with no memory."""

import json
import subprocess
import tempfile
from pathlib import Path

import past
from harness import PROMPTS, REPLY_MARK
from processes import HERE, install_project, interleaved, interpreter_for, model_server

SIZES = [
    (0, 0),
    (0, 100),
    (0, 100_000),
    (1000, 100),
    (1000, 100_000),
    (10_000, 100),
    (10_000, 100_000),
]
PEERS = {"peer_openai_agents.py": "default", "peer_agno.py": "cached"}


def last_json(*command: object) -> dict[str, float]:
    return json.loads(subprocess.check_output(list(map(str, command))).splitlines()[-1])


def main(scratch: Path, url: str) -> None:
    installed = install_project(scratch / "venv")
    roots = {size: scratch / "-".join(map(str, size)) for size in SIZES}
    for (entries, lines), root in roots.items():
        init = [installed / "reyn", "init", "--model", "gpt-6-luna", "--api-base", url]
        subprocess.run([*init, "--project", root], check=True, capture_output=True)
        past.write_entries(root, entries)
        past.write_history(root / ".reyn/agents/default/history.jsonl", lines)
    chat = [installed / "reyn", "chat", "-m", PROMPTS["plain"], "--project"]
    starts = interleaved({size: [*chat, root] for size, root in roots.items()}, 7, REPLY_MARK)

    print(
        "| Entries | History lines | Largest request | Plain turn | Matching turn | Saving turn"
        " | Hand edit | `chat -m` |"
    )
    print("|---" * 8 + "|")
    for size, root in roots.items():
        figures = last_json(installed / "python", HERE / "memory_turns.py", root, url)
        start = starts[size]["first_reply_ms"]
        cells = [
            *(f"{count:,}" for count in size),
            f"{figures['request_bytes'] / 1000:.1f} kB",
            *(f"{figures[key]:.1f} ms" for key in ("plain_ms", "matching_ms", "saving_ms")),
            f"{figures['hand_edit_ms']:.0f} ms",
            f"{start:.0f} ms ({start / starts[0, 0]['first_reply_ms']:.2f}x)",
        ]
        print(f"| {' | '.join(cells)} |", flush=True)
    for script, variant in PEERS.items():
        command = [interpreter_for(HERE / script), HERE / script, "plain", "--base-url", url]
        print(f"{script}: {last_json(*command, '--variant', variant)['median_ms']:.1f} ms")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, model_server() as base_url:
        main(Path(folder), base_url)
